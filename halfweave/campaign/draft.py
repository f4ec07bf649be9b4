"""Draft a campaign file from the signatures of a source's kernels."""

import json
from collections.abc import Mapping, Sequence

from halfweave.core.formats import FORMATS
from halfweave.core.layouts import Layout, Leaf, Parameter

_GROUP = 64
_LENGTHS = {1: 2**20, 2: 512, 3: 64}  # of an axis, by the number of axes


def draft_campaign(
    name: str,
    source: str,
    options: Sequence[str],
    kernels: Mapping[str, Sequence[Parameter]],
    dimensions: Mapping[str, int],
    *,
    has_loops: bool,
) -> str:
    """`dimensions` says how many of them each kernel asks for its position in."""
    most = max(dimensions.values())
    buffers: dict[str, Parameter] = {}
    outputs = set()
    steps = []
    for kernel, parameters in kernels.items():
        arguments = []
        for parameter in parameters:
            if parameter.kind not in ("buffer", "image"):
                arguments.append(_argument(parameter))
                continue
            # Parameters of one name and type are most likely meant for one buffer.
            known = buffers.setdefault(parameter.name, parameter)
            buffer = parameter.name if known.layout == parameter.layout else f"{kernel}_{parameter.name}"
            buffers.setdefault(buffer, parameter)
            outputs |= set() if parameter.const else {buffer}
            arguments.append(_quoted(buffer))
        names = ", ".join(parameter.name for parameter in parameters)
        steps += [
            "",
            "[[steps]]",
            f"kernel = {_quoted(kernel)}",
            f"args = [{', '.join(arguments)}]  # {names}",
        ]
        steps.append(f"global = {_shape(dimensions[kernel])}")
        if any(parameter.kind == "local" for parameter in parameters):
            steps.append(f"local = {[_GROUP, 1, 1][: dimensions[kernel]]}")

    # With a loop, one index may still run over a matrix, so buffers err on the large side.
    axes = max(most, 1 + has_loops)
    shape = _shape(axes)
    lines = [
        "# A draft from the kernel's signature. Sizes, inputs and outputs are guesses: make them those of",
        "# your real work, because both error and speed depend on them.",
        f"name = {_quoted(name)}",
        f"source = {_quoted(source)}",
        *([f"options = [{', '.join(_quoted(escaped_option(option)) for option in options)}]"] if options else []),
        *("", "[constants]", f"n = {_LENGTHS[axes]}", "", "[buffers]"),
        *(_buffer(buffer, parameter, shape, buffer in outputs) for buffer, parameter in buffers.items()),
        *steps,
        *("", "[quality]", 'metric = "nrmse"', "budget = 1e-3"),
        *("", "[search]", "seconds = 60  # at most", ""),
    ]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def escaped_option(option: str) -> str:
    return option.replace("{", "{{").replace("}", "}}")


def _shape(dimensions: int) -> str:
    return json.dumps(["n"] * dimensions)


def _buffer(name: str, parameter: Parameter, shape: str, output: bool) -> str:
    if parameter.kind == "image":
        contents = 'image = "rgba/float", init = "uniform(0, 1)"'
    else:
        contents = "init = " + _each_leaf(parameter.layout, '"uniform(0, 1)"', '"integers(0, 100)"')
    return f"{name} = {{ shape = {shape}, {contents}{', output = true' * output} }}"


def _argument(parameter: Parameter) -> str:
    if parameter.kind == "local":
        return f"{{ local = {_GROUP} }}"
    if parameter.kind == "sampler":
        return '{ sampler = ["clamp_to_edge", "nearest"] }'
    return _each_leaf(parameter.layout, "0.3", '"n"')


def _each_leaf(layout: Layout, floating: str, integer: str) -> str:
    def value(leaf: Leaf) -> str:
        return floating if leaf.base in FORMATS else "1" if leaf.base.endswith("char") else integer

    if not layout.is_struct:
        return value(layout.leaves[0])
    return "{ " + ", ".join(f"{'.'.join(leaf.path)} = {value(leaf)}" for leaf in layout.leaves) + " }"
