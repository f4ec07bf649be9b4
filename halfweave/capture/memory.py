"""Follow a program's memory through its calls, and note the steps that give a campaign's buffers the same contents.

Each range that a kernel gets is a buffer of the campaign. Where two overlap, copies keep them equal. What the host
writes becomes a step only once the device needs it, and before a buffer's first use it is that buffer's starting data.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from halfweave.campaign.images import ImageFormat
from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.layouts import Layout

from .data_files import DataFiles, repeated_value
from .images import image_format, image_shape
from .names import Names
from .steps import Buffer, FillForm, Reading, Step, WriteForm, copy_step
from .trace import NewMemory

_SMALL = 4096  # bytes. Such writes stay even if they change nothing, so that a loop's iterations stay alike.


@dataclass(eq=False)
class View:
    """A range of bytes that is a buffer of the campaign."""

    buffer: Buffer
    memory: "Memory"
    start: int
    end: int
    role: Hashable  # the parameter that it was first passed to
    is_unused: bool
    pending: list[tuple[int, int]] = field(default_factory=list)  # ranges that the host has written
    of_host: list[tuple[int, int]] = field(default_factory=list)  # the same, since the device last changed it

    def holds_results(self, start: int, end: int) -> bool:
        self.of_host = _merged(self.of_host)
        return self.buffer.has_results and not any(first <= start and end <= last for first, last in self.of_host)

    def overlap(self, start: int, end: int) -> tuple[int, int] | None:
        start, end = max(start, self.start), min(end, self.end)
        return (start, end) if start < end else None

    def elements_in(self, start: int, end: int) -> tuple[int, int]:
        """The first element that has a byte in the range, and the number of them."""
        size = self.buffer.layout.size
        first = (start - self.start) // size
        return first, (end - self.start + size - 1) // size - first

    def has_whole_elements(self, start: int, end: int) -> bool:
        size = self.buffer.layout.size
        return (start - self.start) % size == 0 and (end == self.end or (end - self.start) % size == 0)


@dataclass(eq=False)
class Memory:
    made: NewMemory
    host: Array  # the bytes that the host has put there
    views: dict[tuple[int, int], View] = field(default_factory=dict)

    def overlapping(self, start: int, end: int) -> Iterator[tuple[View, int, int]]:
        for view in list(self.views.values()):
            if overlap := view.overlap(start, end):
                yield view, *overlap

    def outermost(self, start: int, end: int) -> Iterator[tuple[View, int, int]]:
        """Without the views whose share of the range another has too."""
        found = sorted(self.overlapping(start, end), key=lambda entry: (entry[1], -entry[2]))
        reached = 0
        for view, own_start, own_end in found:
            if own_end > reached:
                yield view, own_start, own_end
                reached = own_end


class Timeline:
    def __init__(self, files: DataFiles) -> None:
        self.buffers: list[Buffer] = []
        self.events: list[Step | Reading] = []
        self.names = Names()
        self._files = files
        self._released: dict[Hashable, list[Buffer]] = defaultdict(list)

    def view(self, memory: Memory, start: int, size: int, name: str, layout: Layout, role: Hashable) -> View:
        """The view of this range. Only a new one gets the name and the type."""
        if (start, size) in memory.views:
            return memory.views[start, size]
        image = image_format(memory.made, f"'{name}'") if memory.made.axes else None
        layout = ImageFormat.parse(image, name).layout if image else layout
        shape = image_shape(memory.made) if image else ((size + layout.size - 1) // layout.size,)
        role = (role, layout, shape, image)
        # A program that makes a buffer in each iteration gets one buffer in a loop.
        is_new = not self._released[role]
        buffer = Buffer(self.names.new(name), layout, shape, image) if is_new else self._released[role].pop(0)
        buffer.is_host_memory, buffer.has_results = bool(memory.made.is_host_memory), False
        if is_new:
            self.buffers.append(buffer)
        view = View(buffer, memory, start, start + size, role, is_new, pending=[(start, start + size)])
        for other, overlap_start, overlap_end in memory.outermost(view.start, view.end):
            if other.buffer.has_results:
                self.copy(other, overlap_start, view, overlap_start, overlap_end - overlap_start)
        memory.views[start, size] = view
        return view

    def release(self, memory: Memory) -> None:
        for view in memory.views.values():
            if not view.is_unused and not view.buffer.is_host_memory:
                self._released[view.role].append(view.buffer)

    def write(self, memory: Memory, start: int, data: Array, before: Array | None = None) -> None:
        """If the host was shown what was there `before`, only what it has changed counts."""
        end = start + data.size
        is_idle = data.size > _SMALL and np.array_equal(memory.host[start:end], data)
        if data.size == memory.host.size:
            memory.host = data
        else:
            if not memory.host.flags.writeable:
                memory.host = memory.host.copy()
            memory.host[start:end] = data
        changed = (start, end) if before is None else _changed_range(start, before, data)
        for view, own_start, own_end in memory.overlapping(*changed):
            buffer = view.buffer
            if is_idle and not buffer.has_results:
                continue
            if buffer.has_results and not view.has_whole_elements(*(view.overlap(start, end) or changed)):
                raise InputError(f"the program writes a part of one {buffer.layout.name} in it", f"'{buffer.name}'")
            view.pending.append((own_start, own_end))
            if buffer.has_results:
                view.of_host.append((own_start, own_end))
            if (own_start, own_end) == (view.start, view.end):
                buffer.has_results = False

    def use(self, view: View) -> Buffer:
        """Bring its buffer up to date with what the host has written."""
        buffer, pending = view.buffer, _merged(view.pending)
        view.pending = []
        if view.is_unused:
            view.is_unused = False
            raw = self._host_elements(view, 0, buffer.elements)
            buffer.start = raw if raw.any() else None
            if buffer.start is not None and repeated_value(raw, buffer.layout) is None:
                self._files.file_of_start(buffer)  # which later writes of the same data can then name
            return buffer
        for start, end in [(view.start, view.end)] if buffer.image and pending else pending:
            first, count = view.elements_in(start, end)
            raw = self._host_elements(view, first, count)
            if (value := repeated_value(raw, buffer.layout)) is not None:
                self.add(Step(FillForm(buffer.layout, count == buffer.elements), (buffer,), (*value, first, count)))
            elif buffer.image:
                self.add(Step(WriteForm(self._files.file_of_image(buffer, raw)), (buffer,), (0, 0, 0)))
            else:
                file, first_in_file = self._files.place_of_write(buffer, raw)
                self.add(Step(WriteForm(file), (buffer,), (first_in_file, first, count)))
            buffer.changed_at = len(self.events)
        return buffer

    def _host_elements(self, view: View, first: int, count: int) -> Array:
        """Bytes that no later write changes. A last element may reach beyond the view."""
        size, host = view.buffer.layout.size, view.memory.host
        start = view.start + first * size
        raw = host[start : min(start + count * size, view.end)]
        return np.pad(raw, (0, count * size - raw.size)) if host.flags.writeable or raw.size % size else raw

    def add(self, step: Step) -> None:
        self.events.append(step)

    def note_results(self, view: View, start: int, end: int) -> None:
        """The last step may have changed this range."""
        self._note_change(view)
        for other, overlap_start, overlap_end in view.memory.overlapping(start, end):
            if other is not view:
                self.copy(view, overlap_start, other, overlap_start, overlap_end - overlap_start)

    def _note_change(self, view: View) -> None:
        view.buffer.has_results = view.buffer.had_results = True
        view.buffer.changed_at = len(self.events)
        view.of_host = []

    def copy(self, source: View, source_start: int, target: View, target_start: int, size: int) -> None:
        from_, to = self.use(source), self.use(target)
        are_whole = source.has_whole_elements(source_start, source_start + size) and target.has_whole_elements(
            target_start, target_start + size
        )
        if from_.layout.leaves != to.layout.leaves or from_.layout.size != to.layout.size or not are_whole:
            types = f"{from_.layout.name} in '{from_.name}' to {to.layout.name} in '{to.name}'"
            raise InputError(f"results pass from {types} as bytes, and a campaign copies only whole values")
        first, count = source.elements_in(source_start, source_start + size)
        at, _ = target.elements_in(target_start, target_start + size)
        self.add(copy_step(from_, first, to, at, count))
        self._note_change(target)

    def read(self, memory: Memory, start: int, size: int, position: int | None, launch: int) -> None:
        for view, own_start, own_end in memory.outermost(start, start + size):
            element = view.buffer.layout.size
            first, end = (own_start - view.start + element - 1) // element, (own_end - view.start) // element
            if first < end and view.holds_results(own_start, own_end):
                buffer = self.use(view)
                own_position = None if position is None else position + view.start + first * element - start
                reading = Reading(buffer, first, end - first, own_position, launch, len(self.events))
                buffer.reads.append(reading)
                self.events.append(reading)


def _changed_range(start: int, before: Array, after: Array) -> tuple[int, int]:
    differs = before != after
    if not differs.any():
        return start, start
    return start + int(np.argmax(differs)), start + differs.size - int(np.argmax(differs[::-1]))


def _merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
