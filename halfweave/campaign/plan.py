"""A campaign bound to its kernels' signatures: typed buffers, and steps that are known to fit."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.formats import DOUBLE, FORMATS
from halfweave.core.graphs import connected
from halfweave.core.layouts import Layout, Parameter, as_array

from . import steps
from .data import Input
from .elements import component_names, spread
from .images import ImageFormat
from .load import place_in
from .model import MAX_STEPS, Buffer, Campaign
from .walk import Action, Call, Walk, least_steps, too_many_steps

_WITH_NAMED_ARRAYS = (".npz", ".h5", ".hdf5", ".mat")


class _NeedsResults(Exception):
    """The steps from here on depend on what the kernels compute."""


@dataclass(frozen=True)
class Plan:
    campaign: Campaign
    file: str
    inputs: dict[str, Input]
    shapes: dict[str, tuple[int, ...]]
    parameters: dict[str, list[Parameter]]  # that each buffer's memory can reach; the first gives its type
    launches: tuple[steps.Launch, ...]
    shared: dict[str, set[tuple[int, int]]]  # by kernel: the positions of arguments that are the same buffer
    copies: tuple[steps.Copy, ...]
    steps: tuple[steps.Step, ...]
    handled: set[str]  # the buffers that the host swaps, copies or fills
    partners: dict[str, set[str]]  # of each buffer: itself, and those that it is swapped with or copied from or to
    warnings: tuple[str, ...]

    @cached_property
    def kernels(self) -> set[str]:
        return {launch.kernel for launch in self.launches}

    @property
    def outputs(self) -> list[str]:
        return [name for name in self.inputs if self.campaign.buffers[name].output]

    @property
    def data_files(self) -> list[str]:
        return [one.buffer.file for one in (*self.inputs.values(), *self.expected.values()) if one.buffer.file]

    @cached_property
    def expected(self) -> dict[str, Input]:
        """The outputs as the reference's file has them, if there is one. They keep all their digits."""
        if (file := self.campaign.quality.reference_file) is None:
            return {}
        place = place_in(self.file, ["quality", "reference"])
        keys = self.campaign.quality.reference_keys
        if len(self.outputs) > 1 and (keys.key or not file.lower().endswith(_WITH_NAMED_ARRAYS)):
            raise InputError("several outputs need a .npz, .h5 or .mat file that holds each under its name", place)
        given = {key: getattr(keys, key) for key in keys.given}
        expected = {}
        for name in self.outputs:
            output = self.inputs[name]
            leaves = [replace(leaf, base=DOUBLE) if leaf.base in FORMATS else leaf for leaf in output.layout.leaves]
            own_key = {"key": name} if len(self.outputs) > 1 or file.lower().endswith(".npz") else {}
            buffer = Buffer(shape=self.shapes[name], file=file, **own_key | given)
            layout = replace(output.layout, leaves=tuple(leaves))
            expected[name] = replace(output, buffer=buffer, layout=layout, place=place, declared=output.layout)
        return expected

    @property
    def buffer_bytes(self) -> int:
        return sum(self.count(name) * input_.layout.size for name, input_ in self.inputs.items())

    def count(self, buffer: str) -> int:
        return math.prod(self.shapes[buffer])

    def start_of(self, buffer: str) -> Array:
        """What it holds when a pass of the original starts."""
        input_ = self.inputs[buffer]
        return as_array(
            input_.layout.unpack(input_.layout.pack(input_.data(), self.count(buffer))), self.shapes[buffer]
        )

    def walk(self, read: Callable[[str], Array]) -> tuple[Iterable[Action], Mapping[str, str]]:
        """A pass's actions, and the memory that each name means once they are through."""
        return self.unrolled or self._walk(read)

    def _walk(self, read: Callable[[str], Array]) -> tuple[Iterable[Action], Mapping[str, str]]:
        walk = Walk(self.campaign.constants, {name: input_.layout for name, input_ in self.inputs.items()}, read)
        return walk.actions(self.steps, place_in(self.file, ["steps"])), walk.memory_of

    @cached_property
    def unrolled(self) -> tuple[list[Action], Mapping[str, str]] | None:
        """None if the steps read buffers, since each variant then takes its own way through them."""

        def refuse(_: str) -> NoReturn:
            raise _NeedsResults

        actions, memory_of = self._walk(refuse)
        try:
            return list(actions), memory_of
        except _NeedsResults:
            return None


def make_plan(
    campaign: Campaign,
    file: str,
    folder: Folder,
    kernels: Mapping[str, Sequence[Parameter]],
    checked: Mapping[str, tuple[int, ...]],
) -> Plan:
    """`checked` has the shapes of the buffers whose data needs no second look."""
    binder = steps.Binder(campaign, kernels)
    bound = binder.bind(campaign.steps, place_in(file, ["steps"]))
    parameters = _reachable(binder)
    handled = {name for step in binder.host_steps for name in _buffers_of(step)}
    inputs, warnings = {}, []
    for name, buffer in campaign.buffers.items():
        place = place_in(file, ["buffers", name])
        if not parameters[name]:
            if buffer.output or name in handled | binder.read:
                raise InputError("no kernel is given this buffer, so it has no type", place)
            warnings.append(f"{place}: no step uses this buffer")
            continue
        image = None if buffer.image is None else ImageFormat.parse(buffer.image, f"{place}.image")
        layout = image.layout if image else parameters[name][0].layout
        inputs[name] = Input(name, buffer, layout, image, folder, campaign.constants, campaign.search.seed, place)

    shapes = {name: checked.get(name) or input_.check() for name, input_ in inputs.items()}
    used = {name: parameters[name] for name in inputs}
    copies = tuple(step for step in binder.host_steps if isinstance(step, steps.Copy))
    plan = Plan(
        campaign,
        file,
        inputs,
        shapes,
        used,
        tuple(binder.launches),
        binder.shared,
        copies,
        bound,
        handled,
        {name: group for group in connected(inputs, map(_buffers_of, binder.host_steps)) for name in group},
        tuple(warnings),
    )
    _check_buffers(plan, binder.host_steps)
    _check_outputs(plan)
    if least_steps(bound, campaign.constants) > MAX_STEPS:
        raise too_many_steps(place_in(file, ["steps"]))
    if plan.unrolled and not any(isinstance(action, Call) for action in plan.unrolled[0]):
        raise InputError("no kernel is ever launched", place_in(file, ["steps"]))
    return plan


def _buffers_of(step: steps.Swap | steps.Copy | steps.Fill) -> tuple[str, ...]:
    if isinstance(step, steps.Fill):
        return (step.buffer,)
    return (step.first, step.second) if isinstance(step, steps.Swap) else (step.source, step.target)


def _reachable(binder: steps.Binder) -> dict[str, list[Parameter]]:
    """Swapped buffers reach each other's parameters, and one that is only copied has its partner's type."""
    own = binder.parameters
    joins = [
        _buffers_of(step)
        for step in binder.host_steps
        if isinstance(step, steps.Swap) or (isinstance(step, steps.Copy) and not all(map(own.get, _buffers_of(step))))
    ]
    reachable: dict[str, list[Parameter]] = {}
    order = {name: position for position, name in enumerate(own)}
    for group in connected(own, joins):
        shared = list(
            dict.fromkeys(parameter for name in sorted(group, key=order.__getitem__) for parameter in own[name])
        )
        reachable |= dict.fromkeys(group, shared)
    return reachable


def _check_buffers(plan: Plan, host_steps: Sequence[steps.Swap | steps.Copy | steps.Fill]) -> None:
    def summary(layout: Layout) -> list[object]:
        return [(leaf.path, leaf.shape) for leaf in layout.leaves]

    for name, input_ in plan.inputs.items():
        if input_.image and len(plan.shapes[name]) > 3:
            raise InputError("an image has at most three dimensions", f"{input_.place}.shape")
    for step in host_steps:
        if isinstance(step, steps.Fill):
            spread(step.value, plan.inputs[step.buffer].layout, f"{step.place}.value", complete=False)
            continue
        first, second = (plan.inputs[name] for name in _buffers_of(step))
        if summary(first.layout) != summary(second.layout) or (
            isinstance(step, steps.Swap) and first.image != second.image
        ):
            cause = f"'{first.name}' holds {first.layout.name}, and '{second.name}' holds {second.layout.name}"
            raise InputError(cause, step.place)
        if plan.count(first.name) != plan.count(second.name):
            counts = f"{plan.count(first.name)} elements, and '{second.name}' has {plan.count(second.name)}"
            raise InputError(f"'{first.name}' has {counts}", step.place)


def _check_outputs(plan: Plan) -> None:
    if not plan.outputs:
        raise InputError(
            "no buffer has `output = true`, so there is nothing to compare", place_in(plan.file, ["buffers"])
        )
    quality = plan.campaign.quality
    leaves = {".".join((name, *leaf.path)): leaf for name in plan.outputs for leaf in plan.inputs[name].layout.leaves}
    components = [f"{name}.{lane}" for name, leaf in leaves.items() for lane in component_names(leaf)]
    structs = [name[:dot] for name in leaves for dot, letter in enumerate(name) if letter == "."]
    for name in quality.outputs:
        if name not in (known := [*structs, *leaves, *components]):
            hint = suggest(name, known)
            raise InputError(f"unknown output '{name}'; {hint}", place_in(plan.file, ["quality", "outputs"]))
    scored = [
        name
        for name, leaf in leaves.items()
        if len({lane for word, lane in component_names(leaf).items() if f"{name}.{word}" in quality.outputs})
        < leaf.lanes
    ]
    for name in scored if quality.outputs else ():
        if quality.rule_for(name).budget is None:
            raise InputError(f"`budget` is missing for the output '{name}'", place_in(plan.file, ["quality"]))
