"""Sort what one run of a program has read back, so that another run's reads can be set beside it.

Two runs may make their buffers in another order, or end a ping-pong on the other buffer. So reads are sorted by the
parameters that their buffers were passed to: all buffers that share one, directly or through others, form a group.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from halfweave.campaign.images import ImageFormat
from halfweave.core.arrays import Array
from halfweave.core.layouts import Layout, Parameter

from . import trace
from .images import image_format
from .names import Names
from .server import ProgramKernel
from .trace import Kind, Trace

Use = tuple[str, int]  # a kernel's name, and a position among its parameters
ParametersOf = Callable[[ProgramKernel], Sequence[Parameter]]  # none, if its source is not known

_BYTES = Layout.of("uchar")


class Read(NamedTuple):
    buffer: str
    layout: Layout
    first: int  # element
    raw: Array
    thread: int


@dataclass(eq=False)
class _Range:
    """Bytes that a kernel has had as a buffer."""

    name: str
    layout: Layout
    start: int
    end: int
    use: Use


@dataclass
class _Memory:
    made: trace.NewMemory
    ranges: dict[tuple[int, int], _Range] = field(default_factory=dict)


class Reads:
    def __init__(self, recorded: Trace, parameters_of: ParametersOf) -> None:
        self._trace = recorded
        self._parameters_of = parameters_of
        self._memories: dict[int, _Memory] = {}
        self._names = Names()
        self._free_names: dict[Hashable, list[str]] = defaultdict(list)
        self._joined_to: dict[Use, Use] = {}
        self._reads: list[tuple[Use, Read]] = []
        for call in recorded.calls():
            self._follow(call)

    def __len__(self) -> int:
        return len(self._reads)

    def groups(self, other: "Reads") -> dict[Use, list[Read]]:
        """The reads in their order, by a key that is the same in the other run."""
        for use, joined in other._joined_to.items():
            self._join(use, joined)
        groups: dict[Use, list[Read]] = defaultdict(list)
        for use, read in self._reads:
            groups[self._root(use)].append(read)
        return groups

    def _follow(self, call: trace.Call) -> None:
        match call:
            case trace.NewMemory():
                self._memories[call.id] = _Memory(call)
            case trace.Release():
                for range_ in self._memories.pop(call.id).ranges.values():
                    self._free_names[range_.use, range_.end - range_.start].append(range_.name)
            case trace.Launch():
                self._launch(call)
            case trace.Copy():
                self._copy(call)
            case trace.Read():
                self._read(call)

    def _launch(self, call: trace.Launch) -> None:
        parameters = self._parameters_of(call.kernel)
        for position, argument in enumerate(call.arguments):
            if argument.kind != Kind.MEMORY or not argument.id:
                continue
            memory, use = self._memories[argument.id], (call.kernel.name, position)
            is_known = position < len(parameters)
            name = parameters[position].name if is_known else f"{call.kernel.name}_{position}"
            layout = parameters[position].layout if is_known else _BYTES
            if memory.made.axes:
                layout = ImageFormat.parse(image_format(memory.made, f"'{name}'"), name).layout
            range_ = self._range(memory, argument.start, argument.size, name, layout, use)
            if range_.layout is _BYTES:
                range_.layout = layout
            self._join(use, range_.use)

    def _range(self, memory: _Memory, start: int, size: int, name: str, layout: Layout, use: Use) -> _Range:
        if (start, size) not in memory.ranges:
            # A program that makes a buffer in each iteration has one buffer, as in its campaign.
            free = self._free_names[use, size]
            own_name = free.pop(0) if free else self._names.new(name)
            memory.ranges[start, size] = _Range(own_name, layout, start, start + size, use)
        return memory.ranges[start, size]

    def _copy(self, call: trace.Copy) -> None:
        target = self._memories[call.target]
        for range_ in self._memories[call.source].ranges.values():
            if not target.ranges and range_.start < call.source_start + call.size and call.source_start < range_.end:
                self._range(target, 0, target.made.size, f"{range_.name}_copy", range_.layout, range_.use)

    def _read(self, call: trace.Read) -> None:
        data, reached = self._trace.data(call.position, call.size), call.start
        ranges = self._memories[call.id].ranges.values()
        for range_ in sorted(ranges, key=lambda range_: (range_.start, -range_.end)):
            size = range_.layout.size
            first = (max(reached, range_.start) - range_.start + size - 1) // size
            end = (min(call.start + call.size, range_.end) - range_.start) // size
            if first < end:
                raw = data[range_.start + first * size - call.start :][: (end - first) * size]
                self._reads.append((range_.use, Read(range_.name, range_.layout, first, raw, call.thread)))
                reached = range_.start + end * size

    def _root(self, use: Use) -> Use:
        while use in self._joined_to:
            use = self._joined_to[use]
        return use

    def _join(self, one: Use, other: Use) -> None:
        first, second = sorted([self._root(one), self._root(other)])
        if first != second:
            self._joined_to[second] = first
