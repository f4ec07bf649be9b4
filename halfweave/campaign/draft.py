"""Draft a campaign file from the signatures of a source's kernels."""

import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from halfweave.core.formats import FORMATS, INTEGERS
from halfweave.core.layouts import Layout, Leaf, Parameter
from halfweave.measure.metrics import DEFAULT_METRIC

_GROUP = 64  # work-items
_BLOCKS = {1: [256], 2: [16, 16], 3: [8, 8, 4]}  # by the number of axes
_LENGTHS = {1: 2**20, 2: 512, 3: 64}  # of an axis, by the number of axes


def draft_campaign(
    name: str,
    source: str,
    options: Sequence[str],
    kernels: Mapping[str, Sequence[Parameter]],
    dimensions: Mapping[str, int],
    entry_points: Mapping[str, str],
    *,
    has_loops: bool,
) -> str:
    """The text of the draft. `dimensions` says how many of them each kernel asks for its position in.

    `entry_points` has the name by which each CUDA kernel is launched.
    """
    buffers = _Buffers()
    steps = []
    for kernel, parameters in kernels.items():
        steps += _launch(kernel, parameters, dimensions[kernel], buffers, entry_points.get(kernel))
    # With a loop, one index may still run over a matrix, so buffers err on the large side.
    axes = max(*dimensions.values(), 2 if has_loops else 1)

    lines = [
        "# A draft from the kernel's signature. Sizes, inputs and outputs are guesses: make them those of",
        "# your real work, because both error and speed depend on them.",
        f"name = {_quoted(name)}",
        f"source = {_quoted(source)}",
    ]
    if options:
        lines.append(f"options = [{', '.join(_quoted(escaped_option(option)) for option in options)}]")
    lines += ["", "[constants]", f"n = {_LENGTHS[axes]}"]
    lines += ["", "[buffers]", *buffers.lines(_shape(axes))]
    lines += steps
    lines += ["", "[quality]", f"metric = {_quoted(DEFAULT_METRIC)}", "budget = 1e-3"]
    lines += ["", "[search]", "seconds = 60  # at most", ""]
    return "\n".join(lines)


def draft_launch(kernel: str, signature: Sequence[Parameter], *, has_grid: bool) -> dict[str, Any]:
    """A campaign with one launch of this kernel along one axis, and with the buffers that it calls for."""
    buffers = _Buffers()
    step = _launch(kernel, signature, 1, buffers, kernel if has_grid else None)
    return tomllib.loads("\n".join(["[buffers]", *buffers.lines(_shape(1)), *step]))


class _Buffers:
    """The buffers that the kernels' parameters call for."""

    def __init__(self) -> None:
        self._parameters: dict[str, Parameter] = {}
        self._outputs: set[str] = set()

    def add(self, kernel: str, parameter: Parameter) -> str:
        """Give the buffer's name. Parameters of one name and type are most likely meant for one buffer."""
        namesake = self._parameters.setdefault(parameter.name, parameter)
        is_same = (namesake.layout, namesake.symbol) == (parameter.layout, parameter.symbol)
        name = parameter.name if is_same else re.sub(r"\W+", "_", f"{parameter.symbol or kernel}_{parameter.name}")
        self._parameters.setdefault(name, parameter)
        if not parameter.const:
            self._outputs.add(name)
        return name

    def lines(self, shape: str) -> Iterator[str]:
        for name, parameter in self._parameters.items():
            keys = [f"shape = {shape}"]
            if parameter.symbol:
                keys = [f"symbol = {_quoted(parameter.symbol)}", f"shape = {list(parameter.lengths or [1])}"]
            if parameter.kind == "image":
                keys += ['image = "rgba/float"', 'init = "uniform(0, 1)"']
            else:
                keys.append("init = " + _value(parameter.layout, '"uniform(0, 1)"', '"integers(0, 100)"'))
            if name in self._outputs:
                keys.append("output = true")
            yield f"{name} = {{ {', '.join(keys)} }}"


def _launch(
    kernel: str, signature: Sequence[Parameter], dimensions: int, buffers: _Buffers, entry_point: str | None
) -> list[str]:
    parameters = [parameter for parameter in signature if parameter.is_argument]
    arguments = [_argument(kernel, parameter, buffers) for parameter in parameters]
    names = ", ".join(parameter.name for parameter in parameters)
    lines = [
        "",
        "[[steps]]",
        f"kernel = {_quoted(entry_point or kernel)}",
        f"args = [{', '.join(arguments)}]  # {names}",
    ]
    if entry_point:
        return lines + _cuda_launch(kernel, signature[len(parameters) :], dimensions, buffers)
    lines.append(f"global = {_shape(dimensions)}")
    if any(parameter.kind == "local" for parameter in parameters):
        lines.append(f"local = {[_GROUP, 1, 1][:dimensions]}")
    return lines


def _cuda_launch(kernel: str, variables: Sequence[Parameter], dimensions: int, buffers: _Buffers) -> list[str]:
    block = _BLOCKS[dimensions]
    lines = [f"grid = {json.dumps([f'n // {threads}' for threads in block])}", f"block = {block}"]
    for variable in variables:
        if variable.kind == "local":
            lines.append(f"shared = {math.prod(block)}  # elements of {variable.name}")
        else:
            buffers.add(kernel, variable)
    return lines


def _argument(kernel: str, parameter: Parameter, buffers: _Buffers) -> str:
    match parameter.kind:
        case "buffer" | "image":
            return _quoted(buffers.add(kernel, parameter))
        case "local":
            return f"{{ local = {_GROUP} }}"
        case "sampler":
            return '{ sampler = ["clamp_to_edge", "nearest"] }'
        case "value":
            return _value(parameter.layout, "0.3", '"n"')


def _value(layout: Layout, floating: str, integer: str) -> str:
    """An element, with one text for all its floats and another for its integers."""

    def of_leaf(leaf: Leaf) -> str:
        if leaf.base in FORMATS:
            return floating
        return "1" if INTEGERS[leaf.base] == 1 else integer  # `n` does not fit in a byte

    if not layout.is_struct:
        return of_leaf(layout.leaves[0])
    return "{ " + ", ".join(f"{'.'.join(leaf.path)} = {of_leaf(leaf)}" for leaf in layout.leaves) + " }"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def escaped_option(option: str) -> str:
    """A build option as a campaign has to write it, where single braces hold an expression."""
    return option.replace("{", "{{").replace("}", "}}")


def _shape(dimensions: int) -> str:
    return json.dumps(["n"] * dimensions)
