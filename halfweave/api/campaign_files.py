"""Turn source text and arrays into a campaign's files, which is all that the engine and a server know."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from halfweave.campaign.load import MAX_CAMPAIGN_BYTES
from halfweave.core.errors import HalfweaveError, InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.layouts import Parameter
from halfweave.languages.guess import file_name_for
from halfweave.languages.registry import language_of
from halfweave.measure.metrics import CUSTOM
from halfweave.problem.aspects import STOCK
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .arguments import Arguments, parameters_of_buffers, plain
from .buffers import BufferTables
from .campaigns import CampaignFiles
from .kernel_source import KernelSource, place_source, source_target
from .launch import CUDA_SIZES, LaunchArguments, launch_arguments, launch_sizes
from .options import Options, Size, Source, is_campaign, is_path, picked
from .references import InputSet, add_references, input_sets, needs_file
from .symbols import symbol_buffers
from .workspace import CAMPAIGN_FILE, Workspace

_ASPECT_FILE = "aspect.lara"


def stored_campaign(
    workspace: Workspace,
    source: Source,
    args: Arguments | None,
    size: Size | None,
    options: Options,
    largest_copy: int | None = None,
) -> CampaignFiles:
    """Put a campaign file or an archive into the workspace, so that a result keeps its files as they were measured."""
    if args is not None or size is not None:
        raise InputError("give a kernel with its arguments, or a campaign file's path alone", "source")
    for key, value in options.items():
        if not (key in ("metric_name", "functions") or (key == "metric" and callable(value))):
            raise InputError("a campaign file or an archive has its own, and takes only the functions it lacks", key)
    return CampaignFiles.at(Path(source), workspace.path, largest_copy)


def write_campaign(
    workspace: Workspace, runner: Runner, source: Source, args: Arguments | None, size: Size | None, options: Options
) -> Target:
    """Put the files for a kernel into the workspace."""
    if args is None:
        raise InputError("the kernel's arguments are missing", "args")
    placed = place_source(workspace, runner, source, options)
    return _CampaignWriter(workspace, placed, runner, options).write(args, size)


@contextmanager
def in_callers_words(source: Source) -> Iterator[None]:
    """Name an argument in errors, and not a command's flag or a campaign file that the caller has never seen."""
    try:
        yield
    except HalfweaveError as error:
        place = (error.place or "").removeprefix("--")
        if not is_campaign(source):
            place = place.removeprefix(f"{CAMPAIGN_FILE}: ")
        if place == (error.place or ""):
            raise
        raise type(error)(error.cause, place) from error.__cause__


class _CampaignWriter:
    """Writes the campaign for a kernel, beside its source."""

    def __init__(self, workspace: Workspace, source: KernelSource, runner: Runner, options: Options) -> None:
        self._source = source
        self._language = language_of(source.file)
        self._folder = source.folder
        self._runner = runner
        self._options = options
        self._target = Target.inside(workspace.path, str((source.folder / CAMPAIGN_FILE).relative_to(workspace.path)))

    def write(self, args: Arguments, size: Size | None) -> Target:
        options = self._options
        document = picked(options, "name", "options", "constants", "steps", "search", "ranges")

        if "steps" in options:
            buffers = self._named_buffers(args, size)
            launch, source_file = LaunchArguments(), self._source.file
            kernels = self._kernels(options)
            symbols, of_symbols = symbol_buffers(options.get("symbols", {}), kernels.values(), buffers)
            buffers = {**buffers, **symbols}
            tables = BufferTables(self._folder, parameters_of_buffers(options["steps"], kernels) | of_symbols)
            document["buffers"] = tables.of_search(buffers, self._outputs(buffers, default=[]))
        else:
            sizes = launch_sizes(self._language, size, options)
            kernel, parameters = self._chosen_kernel()
            launch, source_file = launch_arguments(kernel, parameters, args), self._name_source_after(kernel)
            symbols, of_symbols = symbol_buffers(options.get("symbols", {}), [parameters], launch.buffers)
            buffers = launch.buffers | symbols
            of_arguments = {parameter.name: parameter for parameter in parameters if parameter.is_argument}
            tables = BufferTables(self._folder, of_arguments | of_symbols)
            outputs = self._outputs(buffers, default=launch.writable)
            step = {"kernel": kernel, "args": launch.written, **sizes}
            document = {
                "name": kernel,
                "buffers": tables.of_search(buffers, outputs),
                "steps": [step],
            } | document

        if aspect := options.get("aspect"):
            document["aspect"] = self._aspect(aspect)
        others = input_sets(options.get("other_inputs", ()), document["buffers"])
        document |= {"source": source_file, "quality": self._quality(), "validate": _validate_tables(others, tables)}
        self._write_campaign(document)

        reference = options.get("reference")
        if needs_file(reference) or any(needs_file(other.reference) for other in others):
            summary = self._runner.parse(self._target)
            add_references(
                document,
                reference,
                others,
                folder=self._folder,
                runner=self._runner,
                summary=summary,
                tables=tables,
                launch=launch,
            )
            self._write_campaign(document)
        return self._target

    def _write_text(self, name: str, text: str) -> None:
        path = self._target.folder.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))

    def _write_campaign(self, document: Mapping[str, Any]) -> None:
        self._write_text(CAMPAIGN_FILE, json.dumps(plain(document), indent=2))

    def _named_buffers(self, args: Arguments, size: Size | None) -> Mapping[str, Any]:
        """The buffers that go with `steps`, which say all that the options of a single launch would."""
        describes_a_launch = size is not None or bool(picked(self._options, "local", "kernel", *CUDA_SIZES))
        if describes_a_launch or not isinstance(args, Mapping) or "outputs" not in self._options:
            cause = "with these, give the buffers by name in `args`, and `outputs`; no `kernel`, and no sizes"
            raise InputError(cause, "steps")
        return args

    def _kernels(self, options: Options) -> Mapping[str, tuple[Parameter, ...]]:
        target = source_target(self._folder / self._source.file, options)
        self._runner.parse(target.model_copy(update={"boundary": self._target.boundary}))
        return self._runner.signatures()

    def _chosen_kernel(self) -> tuple[str, tuple[Parameter, ...]]:
        kernels = self._kernels(self._options)
        if not kernels and "kernel" in self._options:  # of CUDA, only the one that is named was read
            unnamed = self._options.copy()
            del unnamed["kernel"]
            kernels = self._kernels(unnamed)
        if not kernels:
            raise InputError(f"there is no {self._language.kernel_keyword} function in it", "source")
        if "kernel" not in self._options and len(kernels) > 1:
            raise InputError(f"the source has several, so name one: {', '.join(kernels)}", "kernel")
        name = self._options.get("kernel", next(iter(kernels)))
        if name not in kernels:
            raise InputError(f"unknown kernel '{name}'; {suggest(name, kernels)}", "kernel")
        return name, kernels[name]

    def _name_source_after(self, kernel: str) -> str:
        """An export's files and a server's library of kernels go by the source's name. A header may have taken it."""
        named = self._folder / file_name_for(kernel, self._language)
        if self._source.is_named or named.exists():
            return self._source.file
        (self._folder / self._source.file).rename(named)
        return named.name

    def _outputs(self, buffers: Mapping[str, Any], default: Sequence[str]) -> Sequence[str]:
        given = self._options.get("outputs", default)
        outputs = [given] if isinstance(given, str) else given
        for name in outputs:
            if name not in buffers:
                raise InputError(f"unknown buffer '{name}'; {suggest(name, buffers)}", "outputs")
        return outputs

    def _aspect(self, aspect: Source) -> str:
        """The name of a stock aspect, or of the file that now holds this one."""
        text = Folder(Path()).read_text(str(aspect), MAX_CAMPAIGN_BYTES) if is_path(aspect) else str(aspect)
        if text in STOCK:
            return text
        self._write_text(_ASPECT_FILE, text)
        return _ASPECT_FILE

    def _quality(self) -> dict[str, Any]:
        """A reference that is no name comes later, since it needs the inputs."""
        quality = {**self._options.get("quality", {}), **picked(self._options, "budget", "metric")}
        if callable(self._options.get("metric")):
            quality["metric"] = CUSTOM
        if isinstance(self._options.get("reference"), str):
            quality["reference"] = self._options["reference"]
        return quality


def _validate_tables(others: Sequence[InputSet], tables: BufferTables) -> list[dict[str, Any]]:
    """As under [quality], a reference that is no name comes later."""
    return [
        {"name": other.name, "buffers": tables.of_other_inputs(other.buffers, number)}
        | ({"reference": other.reference} if isinstance(other.reference, str) else {})
        for number, other in enumerate(others, 1)
    ]
