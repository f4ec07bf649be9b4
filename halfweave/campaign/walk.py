"""One pass of a campaign's steps, as the plain actions that a device carries out."""

import math
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.layouts import Data, Layout

from . import steps
from .elements import Assignment, assignments_of, element_of
from .expressions import Expression, Scope
from .images import Sampler
from .model import MAX_STEPS
from .steps import Step

_MAX_WORK_ITEMS = 2**40


@dataclass(frozen=True, eq=False)
class Element:
    """A value in its declared type. Equal values of one argument are one object, so a runner packs it once."""

    data: Data


class Call(NamedTuple):
    """One launch of a kernel, with all its expressions evaluated."""

    kernel: str
    arguments: tuple[str | int | Sampler | Element, ...]  # a string is a buffer, an int counts local elements
    global_: tuple[int, ...]
    local: tuple[int, ...] | None
    place: str


class Copy(NamedTuple):
    source: str
    target: str


class Fill(NamedTuple):
    buffer: str
    element: Element


Action = Call | Copy | Fill


class Walk:
    """Goes through the steps, and keeps the values of their variables.

    A swap is no action, because actions name a buffer's memory by the name that it had at the start.
    """

    def __init__(self, constants: Scope, layouts: Mapping[str, Layout], read: Callable[[str], Array]) -> None:
        self.memory_of = {name: name for name in layouts}
        self._scope = dict(constants)
        self._layouts = layouts
        self._read = read
        self._steps_taken = 0
        self._elements: dict[Hashable, Element] = {}
        self._has_read_results = False  # from then on, a NaN is the variant's doing and no mistake of the file

    def actions(self, body: Sequence[Step], place: str) -> Iterator[Action]:
        for step in body:
            self._count_step(place)
            match step:
                case steps.Launch():
                    if call := self._call(step):
                        yield call
                case steps.For():
                    for value in loop_range(step, self._scope):
                        self._scope[step.variable] = value
                        yield from self.actions(step.steps, place)
                case steps.While():
                    for _ in range(step.limit):
                        if not self._value_of(step.condition):
                            break
                        yield from self.actions(step.steps, place)
                case steps.Let():
                    for name, expression in step.values:
                        self._scope[name] = self._value_of(expression)
                case steps.Swap(first, second):
                    self.memory_of[first], self.memory_of[second] = self.memory_of[second], self.memory_of[first]
                case steps.Copy(source, target):
                    yield Copy(self.memory_of[source], self.memory_of[target])
                case steps.Fill(buffer, value):
                    assignments = assignments_of(value, self._layouts[buffer], f"{step.place}.value", complete=False)
                    yield Fill(self.memory_of[buffer], self._element(assignments))
        if not body:  # or loops around nothing could go on without limit
            self._count_step(place)

    def _count_step(self, place: str) -> None:
        self._steps_taken += 1
        if self._steps_taken > MAX_STEPS:
            raise too_many_steps(place)

    def _value_of(self, expression: Expression) -> int | float:
        buffers = {name: self._read(self.memory_of[name]) for name in expression.names & self.memory_of.keys()}
        self._has_read_results |= bool(buffers)
        return expression.number(ChainMap(buffers, self._scope), finite=not self._has_read_results)

    def _call(self, launch: steps.Launch) -> Call | None:
        """None for a launch of no work-items, which is skipped."""
        global_ = tuple(size.integer(self._scope, least=0) for size in launch.global_)
        if not all(global_):
            return None
        if math.prod(global_) > _MAX_WORK_ITEMS:
            raise InputError(f"{list(global_)} is over the limit of 2**40 work-items", f"{launch.place}.global")
        local = tuple(size.integer(self._scope, least=1) for size in launch.local) if launch.local else None
        if local and any(whole % group for whole, group in zip(global_, local, strict=True)):
            cause = f"the global size {list(global_)} is not a multiple of {list(local)}; round_up(n, m) makes one"
            raise InputError(cause, f"{launch.place}.local")
        return Call(launch.kernel, tuple(map(self._argument, launch.arguments)), global_, local, launch.place)

    def _argument(self, argument: steps.Argument) -> str | int | Sampler | Element:
        if isinstance(argument, str):
            return self.memory_of[argument]
        if isinstance(argument, steps.Local):
            return argument.elements.integer(self._scope, least=1)
        return argument if isinstance(argument, Sampler) else self._element(argument)

    def _element(self, assignments: list[Assignment]) -> Element:
        # By `repr`, since 0.0 equals -0.0, and NaN does not equal itself.
        key = tuple(
            (expression.place, *(repr(self._scope.get(name)) for name in expression.names))
            for _, _, expression in assignments
        )
        if key not in self._elements:
            self._elements[key] = Element(element_of(assignments, self._scope, finite=not self._has_read_results))
        return self._elements[key]


def loop_range(loop: steps.For, scope: Scope) -> range:
    bounds = [bound.integer(scope) for bound in loop.range]
    if bounds[2:] == [0]:
        raise InputError("the step of a range cannot be 0", f"{loop.place}.range")
    values = range(*bounds)
    if values[MAX_STEPS:]:  # `len` overflows on a huge range
        raise too_many_steps(f"{loop.place}.range")
    return values


def too_many_steps(place: str) -> InputError:
    return InputError(f"one pass takes more than the limit of {MAX_STEPS:,} steps", place)


def least_steps(body: Sequence[Step], scope: Mapping[str, Any]) -> int:
    """How many steps a pass takes for certain, found without taking them."""
    total = len(body)
    for loop in body:
        if isinstance(loop, steps.For) and all(bound.names <= scope.keys() for bound in loop.range):
            total += len(loop_range(loop, scope)) * least_steps(loop.steps, scope)
    return total
