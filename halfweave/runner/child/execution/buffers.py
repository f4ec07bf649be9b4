"""A campaign's buffers as one variant sees them.

The original and the variants work in the same memory, so none is favoured by where its pages happen to
lie. Before each pass that memory is restored from a copy in the formats of whichever runs. That leaves
more of a narrow variant's data in the caches, so a GPU's are then flushed. For data far beyond any cache, the copying
takes several times as long as a streaming kernel. There, what kernels only read is read from those copies.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from halfweave.backends.context import Image, Variables
from halfweave.backends.errors import DeviceError, OutOfMemory
from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Copy, Fill, Write
from halfweave.core.arrays import Array
from halfweave.core.chunks import release_pages
from halfweave.core.errors import MachineError
from halfweave.core.formats import PLAIN_FORMATS, dtype_of
from halfweave.core.layouts import Data, Layout, Leaf

from .memory import GUARD_BYTES, PIECE_BYTES, BufferForm, Memory
from .stored_arrays import in_temporary_file

_ZERO = np.zeros(1, np.uint8)
_BEYOND_CACHES = 2**28  # bytes as declared, so 64 MiB even if all go from double to half


Saved = dict[str, Any]  # by a buffer's name: its copy on the device, or for an image its bytes on the host


class Buffers:
    def __init__(
        self, memory: Memory, plan: Plan, layouts: Mapping[str, Layout], variables: Sequence[Variables] = ()
    ) -> None:
        """The `variables` of its programs are restored with the buffers."""
        self.layouts = layouts
        self.plan = plan
        self.inputs = memory.inputs
        self.working = memory.working
        self.forms = {name: BufferForm(layout, plan.count(name)) for name, layout in layouts.items()}
        self._variables = variables
        self.is_large = memory.is_large
        self._memory = memory
        self._in_place = memory.in_place
        self._device = memory.device
        self._context = memory.context
        self._images = {name for name, input_ in plan.inputs.items() if input_.image}
        # Constant memory is too small for a guard, and nothing writes to it.
        self._constant = {
            name
            for name, parameters in plan.parameters.items()
            if name not in plan.handled and all(parameter.space == "constant" for parameter in parameters)
        }

    def size(self, name: str) -> int:
        """In bytes, without the guard."""
        return self.forms[name].size

    @property
    def ready(self) -> bool:
        """Whether restoring them takes no more than copies."""
        return all(form in self._memory.copies[name] for name, form in self.forms.items())

    def fits_beside(self, others: Sequence["Buffers"]) -> bool:
        """Whether all can take turns without their inputs being converted again and again."""
        return all(
            len({buffers.forms[name] for buffers in (self, *others)}) <= self._memory.copies_kept(name, form)
            for name, form in self.forms.items()
        )

    def restore(self) -> None:
        self._memory.prepare_for(self.forms)
        try:
            return self._restore()
        except OutOfMemory:
            if not self._memory.give_up_copies():
                raise
        # Only here has the traceback let go of the copies that were in use.
        return self._restore()

    def _restore(self) -> None:
        for variables in self._variables:
            variables.restore()
        for name in self.layouts:
            self._restore_buffer(name)
        if not self.plan.campaign.search.warm_caches:
            self._device.flush_caches()
        self._context.finish()

    @property
    def _changeable(self) -> set[str]:
        return self.layouts.keys() - self._constant - self._in_place

    @property
    def saved_bytes(self) -> int:
        return sum(map(self.size, self._changeable))

    def save(self, earlier: Saved | None = None) -> Saved:
        """A copy of what kernels can have changed. It takes the memory of an `earlier` one."""
        saved = earlier or {}
        for name in self._changeable:
            if name in self._images:
                saved[name] = self._read_bytes(name)
            else:
                if name not in saved:
                    saved[name] = self._memory.new_buffer(name, self.size(name))
                self._context.copy(saved[name], self.working[name], self.size(name))
        return saved

    def load(self, saved: Saved) -> None:
        """Go back to a saved state, whatever other variants have done to the memory since."""
        self._memory.prepare_for(self.forms)
        for name in self.layouts:
            if name not in saved:
                self._restore_buffer(name)
            elif name in self._images:
                self._restore_image(name, saved[name])
            else:
                working = self._memory.work_in(name, self.size(name) + GUARD_BYTES)
                self._context.copy(working, saved[name], self.size(name))
        self._context.finish()

    def use_inputs_in_place(self, whole_pass: Callable[[], object]) -> None:
        """Have large inputs read in place. A kernel can cast `const` away, so a pass has to show that it does not."""
        if sum(map(self.size, self.layouts)) < _BEYOND_CACHES:
            return
        whole_pass()
        for name in self.layouts.keys() - self._images - self.plan.handled:
            is_const = all(parameter.const for parameter in self.plan.parameters[name])
            if self.inputs[name] and is_const and all(map(np.array_equal, self._pieces(name), self._packed(name))):
                self._in_place.add(name)

    def overrun(self) -> str | None:
        """A buffer whose guard was written to."""
        guard = np.empty(GUARD_BYTES, np.uint8)
        for name in sorted(self.layouts.keys() - self._images - self._constant):
            self._context.read(self.working[name], guard, self.size(name))
            if (guard != self._guard(name)).any():
                return name
        return None

    def read(self, name: str) -> Data:
        return self.layouts[name].values_in(self._read_bytes(name))

    def read_to_keep(self, name: str) -> Data:
        """A large campaign's goes into a temporary file."""
        if not self.is_large or name in self._images:
            return self.read(name)
        layout = self.layouts[name]
        stored = layout.unpack(in_temporary_file(self._pieces(name)))
        return {leaf.path: self._decoded_in_file(name, leaf, stored[leaf.path]) for leaf in layout.leaves}

    def _decoded_in_file(self, name: str, leaf: Leaf, stored: Array) -> Array:
        if leaf.encoding is None:
            return stored
        raw = in_temporary_file(np.ascontiguousarray(leaf.decode(stored[span])) for span in self._spans(name))
        return raw.view(leaf.decode(stored[:1]).dtype).reshape(stored.shape)

    def read_into(self, name: str, raw: Array) -> None:
        if name in self._images:
            self._context.read_image(self.working[name], self.plan.shapes[name], raw)
        else:
            self._context.read(self.working[name], raw)

    def write(self, name: str, raw: Array) -> None:
        if name in self._images:
            self._context.write_image(self.working[name], self.plan.shapes[name], raw)
        else:
            self._context.write(self.working[name], raw)

    def copy(self, copy: Copy) -> None:
        source, target, first, at, count = copy
        if (source, first) == (target, at):
            return
        size = self.layouts[source].size
        overlaps = source == target and abs(first - at) < count
        if self.layouts[source] == self.layouts[target] and self._images.isdisjoint((source, target)) and not overlaps:
            self._context.copy(self.working[target], self.working[source], count * size, at * size, first * size)
        else:
            self.write_values(Write(target, self.read_elements(source, first, count), at, count))

    def fill(self, fill: Fill) -> None:
        name, value, at, count = fill
        element = self.layouts[name].pack(value.data, 1)
        if name in self._images:
            self.write(name, np.tile(element, count))
        else:
            pattern = element if element.any() else _ZERO
            self._context.fill(self.working[name], pattern, count * element.size, at * element.size)

    def write_values(self, write: Write) -> None:
        name, data, at, count = write
        layout = self.layouts[name]
        if name not in self._images:
            self._context.write(self.working[name], layout.pack(data, count), at * layout.size)
            return
        raw = self._read_bytes(name)
        layout.pack_into(raw[at * layout.size : (at + count) * layout.size], data)
        self.write(name, raw)

    def read_elements(self, name: str, first: int, count: int) -> Data:
        layout = self.layouts[name]
        if name in self._images:
            return {path: values[first : first + count] for path, values in self.read(name).items()}
        raw = np.empty(count * layout.size, np.uint8)
        self._context.read(self.working[name], raw, first * layout.size)
        return layout.values_in(raw)

    def _read_bytes(self, name: str) -> Array:
        raw = np.empty(self.size(name), np.uint8)
        self.read_into(name, raw)
        return raw

    def _spans(self, name: str) -> Iterator[slice]:
        """Of elements that take about PIECE_BYTES."""
        form = self.forms[name]
        step = math.ceil(PIECE_BYTES / form.layout.size)
        return (slice(first, min(first + step, form.elements)) for first in range(0, form.elements, step))

    def _pieces(self, name: str) -> Iterator[Array]:
        """The bytes that it holds now."""
        size = self.layouts[name].size
        for span in self._spans(name):
            raw = np.empty((span.stop - span.start) * size, np.uint8)
            self._context.read(self.working[name], raw, span.start * size)
            yield raw

    def _packed(self, name: str) -> Iterator[Array]:
        """The bytes that it starts with, in the same pieces."""
        data = self.inputs[name]
        for span in self._spans(name):
            yield self.layouts[name].pack({path: values[span] for path, values in data.items()}, span.stop - span.start)
            for values in data.values():
                release_pages(values)

    def _restore_buffer(self, name: str) -> None:
        memory, size = self._memory, self.size(name)
        has_guard = name not in self._images and name not in self._constant
        # One that starts as zeros needs no copy of those.
        start = size if has_guard and not self.inputs[name] and not self.layouts[name].pack({}, 1).any() else 0
        end = size + GUARD_BYTES if has_guard else size
        copy = memory.copy_of(name, self.forms[name], end - start, partial(self._to_copy, name, start, end))
        is_on_host = isinstance(copy, np.ndarray)
        if name in self._images:
            self._restore_image(name, np.asarray(copy))
        elif (name in self._constant or name in self._in_place) and not is_on_host:
            memory.work_in_copy(name, copy)
        else:
            working = memory.work_in(name, end, exactly=name in self._constant)
            if start:
                self._context.fill(working, _ZERO, start)
            if isinstance(copy, np.ndarray):
                memory.upload(working, [copy], start)
            else:
                self._context.copy(working, copy, end - start, start)

    def _restore_image(self, name: str, raw: Array) -> None:
        if name not in self.working:
            self.working[name] = self._new_image(name)
        self.write(name, raw)

    def _to_copy(self, name: str, start: int, end: int) -> Iterator[Array]:
        if not start:
            yield from self._packed(name)
        if end > self.size(name):
            yield self._guard(name)

    def _guard(self, name: str) -> Array:
        """The bytes behind a buffer. A stray read gets a NaN, and a stray write shows.

        The NaNs are signalling, so arithmetic changes their bits, and each buffer has its own, so a copy does too.
        fixed16 and the formats of one byte have too few NaNs for that, and get an integer's marks.
        """
        layout = self.layouts[name]
        mark = list(self.inputs).index(name) % 63 + 1
        element = np.full(layout.size, 0x100 - mark, np.uint8)
        for leaf, values in zip(layout.leaves, layout.unpack(element).values(), strict=True):
            if leaf.base in PLAIN_FORMATS or values.dtype == np.float16:
                bits = f"u{values.itemsize}"
                values.view(bits)[...] = np.array(np.inf, dtype_of(leaf.base)).view(bits) | mark
        return np.tile(element, math.ceil(GUARD_BYTES / element.size))[:GUARD_BYTES]

    def _new_image(self, name: str) -> Image:
        input_, shape = self.plan.inputs[name], self.plan.shapes[name]
        format_ = input_.image
        assert format_ is not None
        try:
            return self._context.image(format_, shape)
        except DeviceError as error:
            cause = f"the device has no {format_.order}/{format_.type} image of the shape {list(shape)}: {error}"
            raise MachineError(cause, input_.place) from None
