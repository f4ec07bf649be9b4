"""A campaign's buffers on the device.

The original and a variant work in the same memory, so neither is favoured by where its pages happen to
lie. Before each pass that memory is restored from a copy in the formats of whichever runs.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyopencl as cl

from ..campaign.plan import Plan
from ..errors import MachineError
from ..formats import FORMATS, Array, dtype_of
from ..layout import Data, Layout
from .device import OpenDevice

_GUARD_BYTES = 4096
_COPIES_KEPT = 4  # of one buffer, in different layouts

Layouts = Mapping[str, Layout]


class Memory:
    def __init__(self, device: OpenDevice, plan: Plan, inputs: Mapping[str, Data]) -> None:
        self.working: dict[str, Any] = {}
        self._device = device
        self._queue = device.queue
        self._plan = plan
        self._inputs = inputs
        self._pristine: dict[str, dict[Layout, Any]] = {name: {} for name in inputs}
        self._images = {name for name, input_ in plan.inputs.items() if input_.image}
        # Constant memory is too small for a guard, and nothing writes to it.
        self._constant = {
            name
            for name, parameters in plan.parameters.items()
            if name not in plan.handled and all(parameter.space == "constant" for parameter in parameters)
        }

    def size(self, name: str, layout: Layout) -> int:
        return self._plan.count(name) * layout.size

    def restore(self, layouts: Layouts) -> None:
        for name, layout in layouts.items():
            pristine = self._pristine_copy(name, layout)
            if name in self._images:
                self.working[name] = self.working.get(name) or self._new_image(name)
                self.write(name, pristine)
            elif name in self._constant:
                self.working[name] = pristine
            else:
                if name not in self.working or self.working[name].size < pristine.size:
                    self.working[name] = self._new_buffer(name, pristine.size)
                cl.enqueue_copy(self._queue, self.working[name], pristine, byte_count=pristine.size)
        self._queue.finish()

    def overrun(self, layouts: Layouts) -> str | None:
        """A buffer whose guard was written to."""
        guard = np.empty(_GUARD_BYTES, np.uint8)
        for name in sorted(layouts.keys() - self._images - self._constant):
            cl.enqueue_copy(self._queue, guard, self.working[name], src_offset=self.size(name, layouts[name]))
            if (guard != self._guard(name, layouts[name])).any():
                return name
        return None

    def read(self, name: str, layout: Layout) -> Data:
        raw = np.empty(self.size(name, layout), np.uint8)
        cl.enqueue_copy(self._queue, raw, self.working[name], **self._extent(name))
        return layout.unpack(raw)

    def write(self, name: str, raw: Array) -> None:
        cl.enqueue_copy(self._queue, self.working[name], raw, **self._extent(name))

    def copy(self, source: str, target: str, layouts: Layouts) -> None:
        if source == target:
            return
        if layouts[source] == layouts[target] and self._images.isdisjoint((source, target)):
            size = self.size(source, layouts[source])
            cl.enqueue_copy(self._queue, self.working[target], self.working[source], byte_count=size)
        else:
            self.write(target, layouts[target].pack(self.read(source, layouts[source]), self._plan.count(target)))

    def fill(self, name: str, element: Array) -> None:
        count = self._plan.count(name)
        if name not in self._images and element.size <= 128 and element.size.bit_count() == 1:
            cl.enqueue_fill_buffer(self._queue, self.working[name], element, 0, element.size * count)
        else:
            self.write(name, np.tile(element, count))

    def _extent(self, name: str) -> dict[str, Any]:
        if name not in self._images:
            return {}
        shape = self._plan.shapes[name]
        return {"origin": (0,) * len(shape), "region": shape[::-1]}

    def _guard(self, name: str, layout: Layout) -> Array:
        """The bytes behind a buffer. A stray read gets a NaN, and a stray write shows.

        The NaNs are signalling, so arithmetic changes their bits, and each buffer has its own, so a copy does too.
        """
        mark = list(self._inputs).index(name) % 63 + 1
        element = np.full(layout.size, 0x100 - mark, np.uint8)
        for leaf, values in zip(layout.leaves, layout.unpack(element).values(), strict=True):
            if leaf.base in FORMATS:
                bits = f"u{values.itemsize}"
                values.view(bits)[...] = np.array(np.inf, dtype_of(leaf.base)).view(bits) | mark
        return np.resize(element, _GUARD_BYTES)

    def _pristine_copy(self, name: str, layout: Layout) -> Any:
        copies = self._pristine[name]
        copy = copies.pop(layout, None)
        if copy is None:
            if len(copies) == _COPIES_KEPT:
                del copies[next(iter(copies))]
            copy = raw = layout.pack(self._inputs[name], self._plan.count(name))
            if name not in self._images:
                guarded = name not in self._constant
                copy = self._new_buffer(name, raw.size + _GUARD_BYTES * guarded)
                cl.enqueue_copy(self._queue, copy, raw)
                if guarded:
                    cl.enqueue_copy(self._queue, copy, self._guard(name, layout), dst_offset=raw.size)
        copies[layout] = copy
        return copy

    def _new_buffer(self, name: str, size: int) -> Any:
        if size > (limit := self._device.device.max_mem_alloc_size):
            cause = f"it needs {size / 2**20:,.0f} MiB, and the device allows {limit / 2**20:,.0f} MiB for one buffer"
            raise MachineError(cause, self._plan.inputs[name].place)
        return cl.Buffer(self._device.context, cl.mem_flags.READ_WRITE, size)

    def _new_image(self, name: str) -> Any:
        input_, shape = self._plan.inputs[name], self._plan.shapes[name]
        assert input_.image is not None
        order, type_ = input_.image.order, input_.image.type
        format_ = cl.ImageFormat(getattr(cl.channel_order, order.upper()), getattr(cl.channel_type, type_.upper()))
        try:
            return cl.create_image(self._device.context, cl.mem_flags.READ_WRITE, format_, shape[::-1])
        except cl.Error as error:
            cause = f"the device has no {order}/{type_} image of the shape {list(shape)}: {error}"
            raise MachineError(cause, input_.place) from None
