"""An exported variant as it takes the place of a program's own kernels."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from halfweave.campaign.load import explained
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.export.folder import INTERFACE
from halfweave.problem.host.originals import VectorNeeds

from .conversions import Conversion
from .interface import Interface, KernelEntry, SourceEntry
from .sources import BuiltSource
from .words import Item

UNCHANGED = (1, 0, 0, 0)  # the plan for a kernel that is not the variant's: no vectors, and no parameters
_KINDS = {"buffer": 1, "local": 2}  # as the library numbers them; anything else is 0
_MOST_BYTES = 64 * 2**20
_WARNINGS_AS_ERRORS = "-Werror"


class _Match(NamedTuple):
    entry: SourceEntry
    # The campaign's names for the program's kernels. A capture renames those that two sources have, with a macro.
    renamed: dict[str, str]


class Replacement:
    def __init__(self, read: Callable[[str], bytes], place: str) -> None:
        """`read` gives the export's files by name."""
        self._place = place
        try:
            self._interface = interface = Interface.model_validate_json(read(INTERFACE))
        except ValidationError as error:
            raise explained(error, f"{place}/{INTERFACE}") from None
        self._check_is_applicable()
        self.device = interface.device  # that measured it
        self._texts = {source.file: read(source.file) for source in interface.sources}
        for file, text in self._texts.items():
            if hashlib.sha256(text).hexdigest() != interface.files.get(file):
                raise InputError("it has been edited, so it is not the kernel that was measured", f"{place}/{file}")
        self._ids: dict[Conversion, int] = {}
        self._plans = {kernel.name: self._plan_of(kernel) for kernel in interface.kernels}

    @classmethod
    def in_folder(cls, folder: Path) -> "Replacement":
        return cls(lambda name: Folder(Path()).read(str(folder / name), _MOST_BYTES), str(folder))

    @classmethod
    def of_files(cls, files: Mapping[str, bytes], place: str) -> "Replacement":
        return cls(files.__getitem__, place)

    def _check_is_applicable(self) -> None:
        interface = self._interface
        if not interface.sources:
            raise InputError("this export does not tell which source it was made from; export it again", self._place)
        if interface.host_constants:
            names = ", ".join(interface.host_constants)
            raise InputError(f"the variant changes {names}, which needs an edit to the host program", self._place)
        if interface.added_sources:
            raise InputError("the variant has checksums, whose kernels only an edited host can launch", self._place)

    def text_for(self, source: BuiltSource) -> tuple[bytes, bytes] | None:
        """The text and the options to build in its place, if it is one of those that were measured."""
        match = self._match(source)
        if match is None:
            return None
        undone = "".join(f"#define {own} {own}\n#define {other} {own}\n" for own, other in match.renamed.items())
        words = [*self._interface.build_options.split(), *match.entry.further_options.split(), *source.other_options]
        left_out = {_WARNINGS_AS_ERRORS, *(f"-D{own}={other}" for own, other in match.renamed.items())}
        options = " ".join(word for word in words if word not in left_out)
        return undone.encode() + self._texts[match.entry.file], options.encode()

    def plan_for(self, name: str, source: BuiltSource | None) -> list[Item] | None:
        """None for a kernel that runs as it is. One that only has the name of the variant's is refused."""
        match = self._match(source) if source else None
        if match:
            if (plan := self._plans.get(match.renamed.get(name, name))) is None:
                raise InputError(f"the program's source has a kernel '{name}' that the measured one lacks", self._place)
            return plan
        namesake = next((kernel for kernel in self._interface.kernels if kernel.name == name), None)
        if namesake is None:
            return None
        entry = next(entry for entry in self._interface.sources if entry.file == namesake.file)
        raise InputError(f"the program's '{name}' is not the one that was measured: {_how(source, entry)}", self._place)

    def _match(self, source: BuiltSource) -> _Match | None:
        own = dict(source.options.defines)
        for entry in self._interface.sources:
            has_same_text = entry.digest == source.digest and source.includes_in_order(entry.headers)
            if not has_same_text or set(entry.flags) != set(source.options.flags):
                continue
            kernels = {kernel.name for kernel in self._interface.kernels if kernel.file == entry.file}
            renamed = {name: value for name, value in entry.defines.items() if name not in own and value in kernels}
            if own | renamed == entry.defines:
                return _Match(entry, renamed)
        return None

    def _plan_of(self, kernel: KernelEntry) -> list[Item]:
        needs = kernel.vector_needs or VectorNeeds()
        size_argument = 0 if needs.local_size_argument is None else needs.local_size_argument + 1
        plan: list[Item] = [kernel.vector_width, needs.local_size or 0, size_argument, len(kernel.arguments)]
        # The campaign notes each argument with the first that has the same buffer.
        first_of = {second: first for first, second in needs.same_buffers}
        for position, argument in enumerate(kernel.arguments):
            first = first_of.get(position, position)
            same = [other for other in range(min(position, 64)) if first_of.get(other, other) == first]
            plan += [argument.name.encode(), _KINDS.get(argument.kind, 0), sum(1 << other for other in same)]
            if argument.changed:
                conversion = Conversion.of(argument)
                plan += conversion.words(self._ids.setdefault(conversion, len(self._ids)))
            else:
                plan.append(0)
        return plan


def _how(source: BuiltSource | None, entry: SourceEntry) -> str:
    if source is None:
        return "it is loaded from a binary, or linked; if the program keeps binaries from earlier runs, delete those"
    if source.digest != entry.digest:
        return "its source differs. Tune the program again"
    if not source.includes_in_order(entry.headers):
        return "its headers, or their order, differ. Tune the program again"
    measured = [*(f"-D{name}={value}" for name, value in entry.defines.items()), *entry.flags]
    built, before = (" ".join(words) or "no options" for words in (source.option_words, measured))
    return f"it is built with {built}, and was measured with {before}"
