"""Find the mistakes in a campaign that show only once its buffers have types and shapes."""

import math
from collections.abc import Mapping, Sequence

from halfweave.core.errors import InputError, suggest
from halfweave.core.layouts import Layout, Leaf

from .data import Input
from .elements import assignments_of, component_names
from .load import place_in
from .quality import Quality
from .shapes import Shape
from .steps import Fill, HostStep, Swap, Write, is_whole


def check_images(inputs: Mapping[str, Input], shapes: Mapping[str, Shape]) -> None:
    for name, input_ in inputs.items():
        if input_.image and len(shapes[name]) > 3:
            raise InputError("an image has at most three dimensions", f"{input_.place}.shape")


def check_host_steps(host_steps: Sequence[HostStep], inputs: Mapping[str, Input], shapes: Mapping[str, Shape]) -> None:
    """A fill's value has to fit its buffer, and the two buffers of a swap or a copy have to fit each other."""
    for step in host_steps:
        if not is_whole(step) and any(inputs[name].image for name in step.buffers):
            raise InputError("an image is copied, filled or written only as a whole", step.place)
        if isinstance(step, Fill):
            assignments_of(step.value, inputs[step.buffer].layout, f"{step.place}.value", complete=False)
        if isinstance(step, Fill | Write):
            continue
        first, second = (inputs[name] for name in step.buffers)
        swaps_image_formats = isinstance(step, Swap) and first.image != second.image
        if _structure(first.layout) != _structure(second.layout) or swaps_image_formats:
            cause = f"'{first.name}' holds {first.layout.name}, and '{second.name}' holds {second.layout.name}"
            raise InputError(cause, step.place)
        first_count, second_count = math.prod(shapes[first.name]), math.prod(shapes[second.name])
        if first_count != second_count and is_whole(step):
            cause = f"'{first.name}' has {first_count} elements, and '{second.name}' has {second_count}"
            raise InputError(cause, step.place)


def _structure(layout: Layout) -> list[object]:
    """An element's fields and lanes, whatever their types."""
    return [(leaf.path, leaf.shape) for leaf in layout.leaves]


def check_outputs(outputs: Mapping[str, Layout], quality: Quality, file: str) -> None:
    """There has to be an output. If any has a rule of its own, the rules have to name outputs and cover them all."""
    if not outputs:
        raise InputError("no buffer has `output = true`, so there is nothing to compare", place_in(file, ["buffers"]))
    if not quality.outputs:
        return
    leaves = {".".join((name, *leaf.path)): leaf for name, layout in outputs.items() for leaf in layout.leaves}
    structs = [name[:dot] for name in leaves for dot, letter in enumerate(name) if letter == "."]
    components = [f"{name}.{component}" for name, leaf in leaves.items() for component in component_names(leaf)]
    known = [*structs, *leaves, *components]
    for name in quality.outputs:
        if name not in known:
            raise InputError(f"unknown output '{name}'; {suggest(name, known)}", place_in(file, ["quality", "outputs"]))
    for name, leaf in leaves.items():
        if not _every_lane_has_a_rule(name, leaf, quality) and quality.rule_for(name).budget is None:
            raise InputError(f"`budget` is missing for the output '{name}'", place_in(file, ["quality"]))


def _every_lane_has_a_rule(name: str, leaf: Leaf, quality: Quality) -> bool:
    lanes = {lane for component, lane in component_names(leaf).items() if f"{name}.{component}" in quality.outputs}
    return len(lanes) == leaf.lanes
