"""A campaign bound to its kernels' signatures: typed buffers, and steps that are known to fit."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, NoReturn

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.core.formats import DOUBLE, FORMATS
from halfweave.core.graphs import connected
from halfweave.core.layouts import Data, Layout, Parameter, as_array

from .binding import Binder, Kernels
from .checks import check_host_steps, check_images, check_outputs
from .data import Input
from .images import ImageFormat
from .load import place_in
from .model import MAX_STEPS, Buffer, Campaign
from .parts import Part
from .python_steps import CallPython, no_python
from .shapes import Shape
from .steps import Copy, For, Launch, Step, Swap, While, Write, is_whole, names_set_by_let
from .tables import read_tables, table_files
from .walk import Action, Call, Contents, Walk, least_steps, too_many_steps

_WITH_NAMED_ARRAYS = (".npz", ".h5", ".hdf5", ".mat")


class _NeedsResults(Exception):
    """The steps from here on depend on what the kernels compute."""


class Unrolled(NamedTuple):
    """A pass that is the same for every variant."""

    actions: list[Action]
    walk: Walk  # at its end


@dataclass(frozen=True)
class Plan:
    """All that is needed to run a pass, whichever variant it is of."""

    campaign: Campaign
    file: str
    inputs: dict[str, Input]
    shapes: dict[str, Shape]
    parameters: dict[str, list[Parameter]]  # that each buffer's memory can reach; the first gives its type
    launches: tuple[Launch, ...]
    shared: dict[str, set[tuple[int, int]]]  # by kernel: the positions of arguments that are the same buffer
    copies: tuple[Copy, ...]
    steps: tuple[Step, ...]
    handled: set[str]  # the buffers that the host swaps, copies, fills or may write
    functions: tuple[str, ...]  # the names of the steps that are Python functions
    # Of each buffer: itself, and those that it is swapped with, or wholly copied from or to.
    partners: dict[str, set[str]]
    tables: dict[str, Array]
    written: dict[str, Data]  # by the place of each `write`
    written_files: tuple[str, ...]
    warnings: tuple[str, ...]
    part: Part | None = None  # if a pass goes through only that

    @cached_property
    def kernels(self) -> set[str]:
        return {launch.kernel for launch in self.launches}

    @property
    def has_loops(self) -> bool:
        return any(isinstance(step, For | While) for step in self.steps)

    @cached_property
    def fixed_names(self) -> set[str]:
        """The constants that no step gives another value."""
        return self.campaign.constants.keys() - set(names_set_by_let(self.steps))

    @property
    def outputs(self) -> list[str]:
        return [name for name in self.inputs if self.campaign.buffers[name].output]

    @property
    def data_files(self) -> list[str]:
        inputs = [*self.inputs.values(), *self.expected.values()]
        of_buffers = [input_.buffer.file for input_ in inputs if input_.buffer.file]
        return [*of_buffers, *self.written_files, *table_files(self.campaign)]

    @cached_property
    def kernels_with_offset(self) -> set[str]:
        return {launch.kernel for launch in self.launches if launch.offset}

    @cached_property
    def expected(self) -> dict[str, Input]:
        """The outputs as the reference's file has them, if there is one. They keep all their digits."""
        file = self.campaign.quality.reference_file
        if file is None:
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
            default_key = {"key": name} if len(self.outputs) > 1 or file.lower().endswith(".npz") else {}
            buffer = Buffer(shape=self.shapes[name], file=file, **(default_key | given))
            layout = replace(output.layout, leaves=tuple(leaves))
            expected[name] = replace(output, buffer=buffer, layout=layout, place=place, declared=output.layout)
        return expected

    @property
    def buffer_bytes(self) -> int:
        return sum(self.count(name) * input_.layout.size for name, input_ in self.inputs.items())

    def count(self, buffer: str) -> int:
        return math.prod(self.shapes[buffer])

    def start_of(self, buffer: str) -> Array:
        """What a buffer holds when a pass of the original starts."""
        input_ = self.inputs[buffer]
        raw = input_.layout.pack(input_.data(), self.count(buffer))
        return as_array(input_.layout.unpack(raw), self.shapes[buffer])

    def walk(self, read: Callable[[str], Array], python: CallPython = no_python) -> tuple[Iterable[Action], Walk]:
        """A pass's actions, and the walk that makes them, which tells how the pass ended once they are through."""
        return self.unrolled or self._walk(read, python)

    def _walk(self, read: Callable[[str], Array], python: CallPython) -> tuple[Iterable[Action], Walk]:
        layouts = {name: input_.layout for name, input_ in self.inputs.items()}
        counts = {name: self.count(name) for name in self.inputs}
        walk = Walk(
            Contents(self.campaign.constants, self.tables, layouts, counts, self.written), read, python, self.part
        )
        return walk.actions(self.steps, place_in(self.file, ["steps"])), walk

    def cut_to(self, part: Part | None) -> "Plan":
        if part is None:
            return self
        if part not in self._parts:
            self._parts[part] = replace(self, part=part)
        return self._parts[part]

    @cached_property
    def _parts(self) -> dict[Part, "Plan"]:
        return {}

    @cached_property
    def unrolled(self) -> Unrolled | None:
        """The whole pass, or None if the steps read buffers, since each variant then takes its own way through them."""

        def refuse(*_: object) -> NoReturn:
            raise _NeedsResults

        actions, walk = self._walk(refuse, refuse)
        try:
            return Unrolled(list(actions), walk)
        except _NeedsResults:
            return None


def make_plan(
    campaign: Campaign,
    file: str,
    folder: Folder,
    kernels: Kernels,
    checked: Mapping[str, Shape],
) -> Plan:
    """`checked` has the shapes of the buffers whose data needs no second look."""
    binder = Binder(campaign, kernels)
    steps = binder.bind(campaign.steps, place_in(file, ["steps"]))
    parameters = _parameters_reached(binder)
    handled = {name for step in binder.host_steps for name in step.buffers}
    handled |= binder.written_by_python([name for name in parameters if parameters[name]])

    inputs, warnings = {}, []
    for name, buffer in campaign.buffers.items():
        place = place_in(file, ["buffers", name])
        if not parameters[name]:
            if buffer.output or name in handled or name in binder.read:
                raise InputError("no kernel is given this buffer, so it has no type", place)
            warnings.append(f"{place}: no step uses this buffer")
            continue
        image = None if buffer.image is None else ImageFormat.parse(buffer.image, f"{place}.image")
        layout = image.layout if image else parameters[name][0].layout
        inputs[name] = Input(name, buffer, layout, image, folder, campaign.constants, campaign.search.seed, place)

    shapes = {name: checked.get(name) or input_.check() for name, input_ in inputs.items()}
    groups = connected(inputs, [step.buffers for step in binder.host_steps if is_whole(step)])
    writes = [step for step in binder.host_steps if isinstance(step, Write)]
    plan = Plan(
        campaign=campaign,
        file=file,
        inputs=inputs,
        shapes=shapes,
        parameters={name: parameters[name] for name in inputs},
        launches=tuple(binder.launches),
        shared=binder.shared,
        copies=tuple(step for step in binder.host_steps if isinstance(step, Copy)),
        steps=steps,
        handled=handled,
        functions=tuple(dict.fromkeys(step.function for step in binder.python_steps)),
        partners={name: group for group in groups for name in group},
        tables=read_tables(campaign, file, folder),
        written=_data_of(writes, inputs),
        written_files=tuple(dict.fromkeys(step.data.file for step in writes if step.data.file)),
        warnings=tuple(warnings),
    )
    check_images(inputs, shapes)
    check_host_steps(binder.host_steps, inputs, shapes)
    check_outputs({name: inputs[name].layout for name in plan.outputs}, campaign.quality, file)
    _check_length_of_pass(plan)
    return plan


def _data_of(writes: Iterable[Write], inputs: Mapping[str, Input]) -> dict[str, Data]:
    """Steps that name the same data for the same type share it."""
    read: dict[tuple[str, Layout, ImageFormat | None], Data] = {}
    by_place = {}
    for step in writes:
        target = inputs[step.buffer]
        key = (repr(step.data), target.layout, target.image)
        if key not in read:
            read[key] = replace(target, buffer=step.data, place=step.place).data()
        by_place[step.place] = read[key]
    return by_place


def _parameters_reached(binder: Binder) -> dict[str, list[Parameter]]:
    """Swapped buffers reach each other's parameters, and one that is only copied has its partner's type."""
    direct = binder.parameters
    joins = []
    for step in binder.host_steps:
        lacks_a_type = not all(direct[name] for name in step.buffers)
        if isinstance(step, Swap) or (isinstance(step, Copy) and lacks_a_type):
            joins.append(step.buffers)
    groups = connected(direct, joins)
    group_of = {name: number for number, group in enumerate(groups) for name in group}
    reached: list[dict[Parameter, None]] = [{} for _ in groups]  # in the buffers' order, and each only once
    for name, parameters in direct.items():
        reached[group_of[name]] |= dict.fromkeys(parameters)
    return {name: list(reached[group_of[name]]) for name in direct}


def _check_length_of_pass(plan: Plan) -> None:
    place = place_in(plan.file, ["steps"])
    if least_steps(plan.steps, plan.campaign.constants) > MAX_STEPS:
        raise too_many_steps(place)
    if plan.unrolled and not any(isinstance(action, Call) for action in plan.unrolled.actions):
        raise InputError("no kernel is ever launched", place)
