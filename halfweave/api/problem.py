"""Turn source text and arrays into a campaign's files, which is all that the engine and a server know."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np

from halfweave.campaign.files import save_arrays
from halfweave.campaign.load import MAX_CAMPAIGN_BYTES, build_options, constants_of
from halfweave.core.arrays import Array
from halfweave.core.errors import HalfweaveError, InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.layouts import Layout, Parameter
from halfweave.measure.metrics import CUSTOM
from halfweave.problem.aspects import STOCK
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .arguments import Arguments, as_passed, as_written, by_name, parameters_of_buffers, plain
from .arrays import as_expected, as_uploaded
from .functions import expected_outputs
from .result import Workspace

FILE, _SOURCE, _ASPECT = "campaign.json", "kernel.cl", "aspect.lara"

Source = str | os.PathLike[str]
Size = int | str | Sequence[int | str]


class Options(TypedDict, total=False):
    kernel: str  # which, if the source has several
    local: Size
    outputs: str | Sequence[str]
    budget: float
    metric: str | Callable[[Array, Array], float]
    reference: str | Callable[..., Any] | Array | Mapping[str, Array]
    other_inputs: Sequence[Mapping[str, Any]]
    aspect: Source
    headers: Mapping[str, str]
    # As in a campaign file.
    name: str
    options: Sequence[str]
    constants: Mapping[str, Any]
    steps: Sequence[Mapping[str, Any]]
    quality: Mapping[str, Any]
    search: Mapping[str, Any]


def lay_out(
    workspace: Workspace, runner: Runner, source: Source, args: Arguments | None, size: Size | None, options: Options
) -> Target:
    for key in options.keys() - Options.__annotations__.keys():
        raise InputError(f"unknown argument; {suggest(key, Options.__annotations__)}", key)
    options = cast(Options, {key: value for key, value in options.items() if value is not None})
    if _is_path(source):
        if args is not None or size is not None or options or Path(source).suffix == ".cl":
            raise InputError("give a kernel's text with its arguments, or a campaign file's path alone", "source")
        return _copied(workspace, runner, Path(source))
    if args is None:
        raise InputError("the kernel's arguments are missing", "args")
    return _Problem(workspace.path, runner, options).written(str(source), args, size)


@contextmanager
def without_file_name(source: Source) -> Iterator[None]:
    """A caller who gave a kernel's text has never seen the campaign file that was written for it."""
    try:
        yield
    except HalfweaveError as error:
        if _is_path(source) or not (error.place or "").startswith(f"{FILE}: "):
            raise
        raise type(error)(error.cause, str(error.place).removeprefix(f"{FILE}: ")) from None


def _is_path(given: Source) -> bool:
    """No kernel or aspect is one word with an ending."""
    return not isinstance(given, str) or bool(re.fullmatch(r"[^\n{;]*\.\w+", given))


def _copied(workspace: Workspace, runner: Runner, campaign: Path) -> Target:
    """So that the result keeps the files as they were measured."""
    target = Target.at(campaign, is_campaign=True).copied_to(workspace.path)
    workspace.originals += map(target.folder.path, (target.file, *runner.parse(target).files))
    return target


class _Problem:
    def __init__(self, folder: Path, runner: Runner, options: Options) -> None:
        self._folder, self._runner, self._options = folder, runner, options
        self._target = Target.inside(folder, FILE)
        self._source = _SOURCE
        self._shapes: dict[str, tuple[int, ...]] = {}  # of the buffers that were given as arrays
        self._parameters: dict[str, Parameter] = {}  # that give the buffers their types
        # Of a single launch.
        self._buffer_of: dict[str, str] = {}
        self._values: list[tuple[Any, Parameter]] = []

    def written(self, source: str, args: Arguments, size: Size | None) -> Target:
        options = self._options
        for name, text in {**options.get("headers", {}), _SOURCE: source}.items():
            self._write(name, text)
        given: Mapping[str, Any] = options
        document = {key: given[key] for key in ("name", "options", "constants", "steps", "search") if key in given}
        if "steps" not in options:
            document = self._one_launch(args, size) | document
        elif (
            size is None
            and isinstance(args, Mapping)
            and options.keys() & {"outputs", "local", "kernel"} == {"outputs"}
        ):
            self._parameters = parameters_of_buffers(options["steps"], self._kernels())
            document["buffers"] = self._buffers(args, self._outputs(args, []))
        else:
            raise InputError(
                "with these, give the buffers by name in `args`, and `outputs`; no `size`, `local` or `kernel`", "steps"
            )
        if aspect := options.get("aspect"):
            text = Folder(Path()).read_text(str(aspect), MAX_CAMPAIGN_BYTES) if _is_path(aspect) else str(aspect)
            document["aspect"] = text if text in STOCK else self._write(_ASPECT, text)
        quality = {key: given[key] for key in ("budget", "metric", "reference") if key in given}
        reference = None if isinstance(quality.get("reference", ""), str) else quality.pop("reference")
        quality |= {"metric": CUSTOM} if callable(quality.get("metric")) else {}
        document |= {"source": self._source, "quality": {**options.get("quality", {}), **quality}}
        others = options.get("other_inputs", ())
        if isinstance(others, Mapping) or not all(isinstance(one, Mapping) for one in others):
            raise InputError("give a list of dicts, each with arrays by their buffers' names", "other_inputs")
        document["validate"] = [
            {"name": f"other inputs {number}", "buffers": self._buffers(arrays, None, f"-{number}")}
            for number, arrays in enumerate(others, 1)
        ]
        self._write_campaign(document)
        if reference is not None:
            self._add_reference(document, reference)
        return self._target

    def _write(self, name: str, text: str) -> str:
        path = self._target.folder.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))
        return name

    def _write_campaign(self, document: Mapping[str, Any]) -> None:
        self._write(FILE, json.dumps(plain(document), indent=2))

    def _kernels(self) -> Mapping[str, tuple[Parameter, ...]]:
        options = build_options(
            {key: plain(value) for key, value in self._options.items() if key in ("options", "constants")}, FILE
        )
        self._runner.parse(Target.inside(self._folder, _SOURCE, options, is_campaign=False))
        return self._runner.signatures()

    def _signature(self) -> tuple[str, tuple[Parameter, ...]]:
        kernels = self._kernels()
        if not kernels:
            raise InputError("there is no __kernel function in it", "source")
        if "kernel" not in self._options and len(kernels) > 1:
            raise InputError(f"the source has several, so name one: {', '.join(kernels)}", "kernel")
        if (name := self._options.get("kernel", next(iter(kernels)))) not in kernels:
            raise InputError(f"unknown kernel '{name}'; {suggest(name, kernels)}", "kernel")
        return name, kernels[name]

    def _one_launch(self, args: Arguments, size: Size | None) -> dict[str, Any]:
        if size is None:
            raise InputError("the launch's global size is missing", "size")
        kernel, parameters = self._signature()
        # An export's files and a server's library of kernels go by the source's name.
        if not (named := self._folder / f"{kernel[:50]}.cl").exists():
            self._source = (self._folder / _SOURCE).rename(named).name
        values = by_name(kernel, [one.name for one in parameters], args)
        buffers: dict[str, Any] = {}
        bound: list[Any] = []
        for one in parameters:
            value = values[one.name]
            if one.kind in ("buffer", "image"):
                # One array that is given twice is one buffer, as it would be on a host.
                bound.append(next((name for name, other in buffers.items() if other is value), one.name))
                buffers[bound[-1]] = value
                self._buffer_of[one.name] = bound[-1]
            else:
                bound.append(as_written(value, one))
                self._values += [(bound[-1], one)] * (one.kind == "value")
        self._parameters = {one.name: one for one in parameters}
        written = [
            name
            for name, one in zip(bound, parameters, strict=True)
            if one.kind in ("buffer", "image") and not one.const
        ]
        launch = {"kernel": kernel, "args": bound, "global": size, "local": self._options.get("local")}
        return {"name": kernel, "buffers": self._buffers(buffers, self._outputs(buffers, written)), "steps": [launch]}

    def _outputs(self, buffers: Mapping[str, Any], default: Sequence[str]) -> Sequence[str]:
        given = self._options.get("outputs", default)
        outputs = [given] if isinstance(given, str) else given
        for name in outputs:
            if name not in buffers:
                raise InputError(f"unknown buffer '{name}'; {suggest(name, buffers)}", "outputs")
        return outputs

    def _buffers(self, values: Mapping[str, Any], outputs: Sequence[str] | None, suffix: str = "") -> dict[str, Any]:
        tables = {}
        for name, value in values.items():
            if not str(name).isidentifier():
                raise InputError(f"{name!r} cannot be a buffer's name", "args")
            table = dict(value) if isinstance(value, Mapping) else {"file": value}
            place = name if outputs is not None else f"other_inputs: {name}"
            if isinstance(table.get("values"), np.ndarray):
                table["values"] = as_uploaded(table["values"], self._layout_of(name), place)
            if "file" in table:
                array = np.asarray(table["file"])
                if (array.ndim == 0 and not array.dtype.names) or array.dtype.hasobject or array.dtype.kind in "SU":
                    raise InputError(f"a buffer takes an array of numbers, and this is a {type(value).__name__}", name)
                array = as_uploaded(array, self._layout_of(name), place)
                # The launch would not follow another shape, and what it leaves untouched would dilute the error.
                if (shape := self._shapes.setdefault(name, array.shape)) != array.shape:
                    raise InputError(f"'{name}' has the shape {array.shape}, and needs {shape}", "other_inputs")
                table["file"] = f"{name}{suffix}.npy"
                # ml_dtypes' formats have no spelling in a .npy file.
                is_foreign = array.dtype.kind == "V" and array.dtype.names is None
                np.save(self._folder / table["file"], array.astype(np.float32) if is_foreign else array)
            tables[name] = table if outputs is None else {"output": name in outputs, **table}
        return tables

    def _layout_of(self, buffer: str) -> Layout | None:
        return self._parameters[buffer].layout if buffer in self._parameters else None

    def _add_reference(self, document: dict[str, Any], reference: Any) -> None:
        """Its outputs go into files, one for each set of inputs."""
        summary = self._runner.parse(self._target)
        outputs = [name for name, table in document["buffers"].items() if table["output"]]
        if summary.cases and not callable(reference):
            raise InputError("there are other or random inputs, so give a function in place of arrays", "reference")
        function = reference if callable(reference) else lambda: reference
        constants = constants_of(plain(document.get("constants", {})), FILE)
        values = constants | {one.name: as_passed(written, one, constants) for written, one in self._values}
        seeds = sum(not case.named for case in summary.cases)
        document["validate"][:0] = [{"seed": summary.search.seed + number} for number in range(1, seeds + 1)]
        for case, table in [(None, document["quality"]), *enumerate(document["validate"])]:
            table["reference"] = f"reference{'' if case is None else f'-{case + 1}'}.npz"
            inputs = self._runner.inputs(case)
            inputs |= {name: inputs[buffer] for name, buffer in self._buffer_of.items()}
            expected = {
                name: as_expected(array, inputs[name].shape, self._layout_of(name), name)
                for name, array in expected_outputs(function, values | inputs, outputs).items()
            }
            save_arrays(self._folder / table["reference"], expected)
        self._write_campaign(document)
