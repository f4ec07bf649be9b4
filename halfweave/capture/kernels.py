"""Write a program's sources into one folder, and have them parsed for their kernels' parameters."""

import shlex
from dataclasses import dataclass
from pathlib import Path, PurePath

from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter
from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .names import Names
from .server import ProgramKernel
from .sources import BuiltSource


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str  # in the campaign
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class SourceFile:
    name: str
    options: list[str]
    left_out: tuple[str, ...]  # of the program's options
    kernels: dict[str, Kernel]  # by the program's names


class Kernels:
    def __init__(self, runner: Runner, folder: Path) -> None:
        self.folder = folder
        self.file_names = Names()
        self._runner = runner
        self._files: dict[BuiltSource, SourceFile] = {}
        self._kernel_names: set[str] = set()
        self._header_names: dict[tuple[object, ...], str] = {}

    @property
    def files(self) -> list[SourceFile]:
        return list(self._files.values())

    def find(self, kernel: ProgramKernel) -> Kernel:
        name, source = kernel
        if source is None:
            cause = "it is loaded from a binary, or linked, so there is no source to rewrite"
            raise InputError(f"{cause}; if the program keeps binaries from earlier runs, delete those", f"'{name}'")
        if source not in self._files:
            self._files[source] = self._add(source, name)
        file = self._files[source]
        if name not in file.kernels:
            raise InputError(f"the driver finds a kernel '{name}' in it, and Halfweave's parser does not", file.name)
        return file.kernels[name]

    def _add(self, source: BuiltSource, first_kernel: str) -> SourceFile:
        name = self.file_names.new(first_kernel, DEFAULT_LANGUAGE.suffix)
        for file, text in source.files(name, self._names_of_headers(source)).items():
            (self.folder / file).write_bytes(text)
        options = list(map(shlex.quote, source.option_words))
        self._runner.parse(Target.at(self.folder / name, tuple(options), is_campaign=False))
        signatures = self._runner.signatures()

        kernels = {}
        for own, parameters in signatures.items():
            unique, number = own, 1
            while unique in self._kernel_names or (unique != own and unique in signatures):
                number += 1
                unique = f"{own}_{number}"
            if unique != own:  # a campaign knows a kernel by its name alone
                options.append(f"-D{own}={unique}")
            self._kernel_names.add(unique)
            kernels[own] = Kernel(unique, parameters)
        return SourceFile(name, options, source.other_options, kernels)

    def _names_of_headers(self, source: BuiltSource) -> list[str]:
        """Sources share a header that is the same for them, with all that it includes."""
        names = []
        for number, name in enumerate(source.header_names):
            key = tuple(source.headers[reached].text for reached in _reached_from(source, number))
            if (name, *key) not in self._header_names:
                self._header_names[name, *key] = self.file_names.new(PurePath(name).stem, PurePath(name).suffix)
            names.append(self._header_names[name, *key])
        return names


def _reached_from(source: BuiltSource, header: int) -> list[int]:
    reached = [header]
    for number in reached:  # which grows meanwhile
        reached += [included for _, included in source.headers[number].includes if included not in reached]
    return reached
