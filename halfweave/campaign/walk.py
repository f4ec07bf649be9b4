"""One pass of a campaign's steps, as the plain actions that a device carries out."""

import math
from collections import ChainMap, Counter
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
from .parts import Part, shortened
from .python_steps import CallPython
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
    offset: tuple[int, ...] | None = None


class Copy(NamedTuple):
    source: str
    target: str
    first: int
    at: int
    elements: int


class Fill(NamedTuple):
    buffer: str
    element: Element
    at: int
    elements: int


class Write(NamedTuple):
    """New values for some of a buffer's elements, in its declared type."""

    buffer: str
    data: Data
    at: int
    elements: int


Action = Call | Copy | Fill | Write


class Contents(NamedTuple):
    """What a pass knows before any kernel has run."""

    constants: Scope
    tables: Mapping[str, Array]
    layouts: Mapping[str, Layout]  # of each buffer
    counts: Mapping[str, int]  # of each buffer's elements
    written: Mapping[str, Data]  # by the place of each `write`


class Walk:
    """Goes through the steps, and keeps the values of their variables.

    A swap is no action, because actions name a buffer's memory by the name that it had at the start.
    """

    def __init__(
        self,
        contents: Contents,
        read: Callable[[str], Array],
        python: CallPython,
        part: Part | None = None,
    ) -> None:
        self.memory_of = {name: name for name in contents.layouts}
        self._part = part
        # Of each `while`, by the place of its condition.
        self._while_entries: Counter[str] = Counter()
        self._while_iterations: Counter[str] = Counter()
        self._scope = {**contents.constants, **contents.tables}
        self._contents = contents
        self._read = read
        self._python = python
        self._steps_taken = 0
        self._elements: dict[Hashable, Element] = {}
        self._has_read_results = False  # from then on, a NaN is the variant's doing and no mistake of the file

    @property
    def while_iterations(self) -> dict[str, float]:
        """How often each `while` has gone round, on average."""
        return {place: self._while_iterations[place] / entries for place, entries in self._while_entries.items()}

    def actions(self, body: Sequence[Step], place: str, share: float | None = None) -> Iterator[Action]:
        """Inside a loop, `share` is what a part still wants of each iteration."""
        is_outermost = share is None
        if share is None:
            share = self._part.share if self._part else 1
        for step in body:
            self._count_step(place)
            match step:
                case steps.Launch():
                    if call := self._call(step, share):
                        yield call
                case steps.For():
                    yield from self._for(step, place, share, is_outermost=is_outermost)
                case steps.While():
                    yield from self._while(step, place, share, is_outermost=is_outermost)
                case steps.Let():
                    for name, expression in step.values:
                        self._scope[name] = self._value_of(expression)
                case steps.Swap(first, second):
                    self.memory_of[first], self.memory_of[second] = self.memory_of[second], self.memory_of[first]
                case steps.Copy() | steps.Fill() | steps.Write():
                    action = self._host_action(step)
                    if action.elements:
                        yield action
                case steps.Python():
                    buffers, numbers = self._python(step, self.memory_of, self._scope)
                    self._scope |= numbers
                    self._has_read_results = True
                    for name, data in buffers.items():
                        yield Write(self.memory_of[name], data, 0, self._contents.counts[name])
        if not body:  # or loops around nothing could go on without limit
            self._count_step(place)

    def _host_action(self, step: steps.Copy | steps.Fill | steps.Write) -> Copy | Fill | Write:
        contents, target = self._contents, self.memory_of[step.buffers[-1]]
        match step:
            case steps.Copy():
                source = self.memory_of[step.source]
                return Copy(source, target, *self._elements_of(step, contents.counts[source]))
            case steps.Fill():
                layout = contents.layouts[step.buffer]
                assignments = assignments_of(step.value, layout, f"{step.place}.value", complete=False)
                _, at, count = self._elements_of(step, None)
                return Fill(target, self._element(assignments), at, count)
            case steps.Write():
                data = contents.written[step.place]
                first, at, count = self._elements_of(step, len(next(iter(data.values()))))
                return Write(target, {path: values[first : first + count] for path, values in data.items()}, at, count)

    def _elements_of(self, step: steps.Copy | steps.Fill | steps.Write, available: int | None) -> tuple[int, int, int]:
        """The first element that it reads, the first that it writes, and their number. A fill has any `available`."""
        given, name = step.elements, step.buffers[-1]
        room = self._contents.counts[name]
        first, at = (0 if index is None else index.integer(self._scope, least=0) for index in (given.first, given.at))
        if given.count is not None:
            count = given.count.integer(self._scope, least=0)
        else:
            count = max(room - at if available is None else available - first, 0)
        if available is not None and first + count > available:
            raise InputError(f"it takes {count:,} elements from {first:,} on, and there are {available:,}", step.place)
        if at + count > room:
            raise InputError(f"it sets {count:,} elements from {at:,} on, and '{name}' has {room:,}", step.place)
        return first, at, count

    def _for(self, loop: steps.For, place: str, share: float, *, is_outermost: bool) -> Iterator[Action]:
        values = loop_range(loop, self._scope)
        if self._part:
            kept, share = self._part.iterations(len(values), share, is_outermost=is_outermost)
            values = values[:kept]
        for value in values:
            self._scope[loop.variable] = value
            yield from self.actions(loop.steps, place, share)

    def _while(self, loop: steps.While, place: str, share: float, *, is_outermost: bool) -> Iterator[Action]:
        name, limit = str(loop.condition.place), loop.limit
        if self._part and self._part.share < 1:
            usual = math.ceil(self._part.while_iterations.get(name, limit))
            kept, share = self._part.iterations(usual, share, is_outermost=is_outermost)
            limit = min(kept, limit)
        self._while_entries[name] += 1
        for _ in range(limit):
            if not self._value_of(loop.condition):
                break
            self._while_iterations[name] += 1
            yield from self.actions(loop.steps, place, share)

    def _count_step(self, place: str) -> None:
        self._steps_taken += 1
        if self._steps_taken > MAX_STEPS:
            raise too_many_steps(place)

    def _value_of(self, expression: Expression) -> int | float:
        buffers = {name: self._read(self.memory_of[name]) for name in expression.names & self.memory_of.keys()}
        self._has_read_results |= bool(buffers)
        return expression.number(ChainMap(buffers, self._scope), finite=not self._has_read_results)

    def _call(self, launch: steps.Launch, share: float) -> Call | None:
        """None for a launch of no work-items, which is skipped."""
        if launch.grid and launch.local:  # so that an error names what was written
            for blocks, threads in zip(launch.grid, launch.local, strict=True):
                blocks.integer(self._scope, least=0)
                threads.integer(self._scope, least=1)
        global_ = tuple(size.integer(self._scope, least=0) for size in launch.global_)
        if not all(global_):
            return None
        if math.prod(global_) > _MAX_WORK_ITEMS:
            key = "grid" if launch.grid else "global"
            raise InputError(f"{list(global_)} is over the limit of 2**40 work-items", f"{launch.place}.{key}")
        local = tuple(size.integer(self._scope, least=1) for size in launch.local) if launch.local else None
        if local and any(whole % group for whole, group in zip(global_, local, strict=True)):
            cause = f"the global size {list(global_)} is not a multiple of {list(local)}; round_up(n, m) makes one"
            raise InputError(cause, f"{launch.place}.local")
        if self._part and launch.place in self._part.shortened:
            global_ = shortened(global_, local, share)
        offset = tuple(start.integer(self._scope, least=0) for start in launch.offset or ())
        arguments = tuple(map(self._argument, launch.arguments))
        return Call(launch.kernel, arguments, global_, local, launch.place, offset if any(offset) else None)

    def _argument(self, argument: steps.Argument) -> str | int | Sampler | Element:
        if isinstance(argument, str):
            return self.memory_of[argument]
        if isinstance(argument, steps.Local):
            return argument.elements.integer(self._scope, least=1)
        return argument if isinstance(argument, Sampler) else self._element(argument)

    def _element(self, assignments: list[Assignment]) -> Element:
        # By `repr`, since 0.0 equals -0.0, and NaN does not equal itself.
        tables = self._contents.tables
        key = tuple(
            (expression.place, *(repr(self._scope.get(name)) for name in expression.names if name not in tables))
            for _, _, expression in assignments
        )
        if key not in self._elements:
            is_given = any(name in tables for _, _, expression in assignments for name in expression.names)
            finite = not (self._has_read_results or is_given)
            self._elements[key] = Element(element_of(assignments, self._scope, finite=finite))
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
