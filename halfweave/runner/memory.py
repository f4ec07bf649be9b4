"""A campaign's buffers on the device.

The original and the variants work in the same memory, so none is favoured by where its pages happen to
lie. Before each pass that memory is restored from a copy in the formats of whichever runs, which also
leaves the caches alike for all. Neither matters for data far beyond any cache, where the copying takes
several times as long as a streaming kernel. There, what kernels only read is read from those copies.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array
from halfweave.core.errors import MachineError
from halfweave.core.formats import FORMATS, dtype_of
from halfweave.core.layouts import Data, Layout

from .device import OpenDevice
from .variables import ProgramVariables

_GUARD_BYTES = 4096
# Of one buffer, in different layouts. Only structs have more than the fewest.
_FEWEST_COPIES, _MOST_COPIES, _BYTES_OF_COPIES = 4, 32, 2**28

_BEYOND_CACHES = 2**28  # bytes as declared, so 64 MiB even if all go from double to half

Form = tuple[Layout, int]  # and the number of elements


class Memory:
    """What all variants share, for one set of inputs."""

    def __init__(self, device: OpenDevice, inputs: Mapping[str, Data]) -> None:
        self.device = device
        self.inputs = inputs
        self.working: dict[str, Any] = {}
        self.pristine: dict[str, dict[Form, Any]] = {name: {} for name in inputs}
        self.in_place: set[str] = set()
        self.scratch: dict[str, Any] = {}  # of the checksums


class Buffers:
    """That memory as one variant sees it."""

    def __init__(
        self, memory: Memory, plan: Plan, layouts: Mapping[str, Layout], variables: Sequence[ProgramVariables] = ()
    ) -> None:
        """The `variables` of its programs are restored with the buffers."""
        self._variables = variables
        self.layouts = layouts
        self.plan = plan
        self.inputs = memory.inputs
        self.working = memory.working
        self.forms = {name: (layout, plan.count(name)) for name, layout in layouts.items()}
        self._pristine = memory.pristine
        self._in_place = memory.in_place
        self._device = memory.device
        self._queue = memory.device.queue
        self._images = {name for name, input_ in plan.inputs.items() if input_.image}
        # Constant memory is too small for a guard, and nothing writes to it.
        self._constant = {
            name
            for name, parameters in plan.parameters.items()
            if name not in plan.handled and all(parameter.space == "constant" for parameter in parameters)
        }

    def size(self, name: str) -> int:
        return self.plan.count(name) * self.layouts[name].size

    @property
    def ready(self) -> bool:
        """Whether restoring them takes no more than copies."""
        return all(form in self._pristine[name] for name, form in self.forms.items())

    def fits_beside(self, others: Sequence["Buffers"]) -> bool:
        """Whether all can take turns without their inputs being converted again and again."""
        return all(len({one.forms[name] for one in (self, *others)}) <= self._copies_kept(name) for name in self.forms)

    def restore(self) -> None:
        for variables in self._variables:
            variables.restore()
        copier = self._device.copier
        for name in self.layouts:
            pristine = self._pristine_copy(name)
            if name in self._images:
                self.working[name] = self.working.get(name) or self._new_image(name)
                self.write(name, pristine)
            elif name in self._constant or name in self._in_place:
                self.working[name] = pristine
            else:
                size = self.size(name) + _GUARD_BYTES
                if name not in self.working or self.working[name].size < size:
                    self.working[name] = self._new_buffer(name, size)
                if zeros := size - pristine.size:
                    copier.fill(self.working[name], 0, zeros)
                    cl.enqueue_copy(
                        self._queue, self.working[name], pristine, byte_count=_GUARD_BYTES, dst_offset=zeros
                    )
                else:
                    copier.copy(self.working[name], pristine, size)
        self._queue.finish()

    def spare_copies(self, whole_pass: Callable[[], object]) -> None:
        """For the original. A kernel can cast `const` away, so a pass has to show that it does not."""
        if sum(map(self.size, self.layouts)) < _BEYOND_CACHES:
            return
        whole_pass()
        for name in self.layouts.keys() - self._images - self.plan.handled:
            if self.inputs[name] and all(parameter.const for parameter in self.plan.parameters[name]):
                self.read_into(name, raw := np.empty(self.size(name), np.uint8))
                if np.array_equal(raw, self.packed(name, self.inputs[name])):
                    self._in_place.add(name)

    def overrun(self) -> str | None:
        """A buffer whose guard was written to."""
        guard = np.empty(_GUARD_BYTES, np.uint8)
        for name in sorted(self.layouts.keys() - self._images - self._constant):
            cl.enqueue_copy(self._queue, guard, self.working[name], src_offset=self.size(name))
            if (guard != self._guard(name)).any():
                return name
        return None

    def read(self, name: str) -> Data:
        raw = np.empty(self.size(name), np.uint8)
        self.read_into(name, raw)
        return self.layouts[name].unpack(raw)

    def read_into(self, name: str, raw: Array) -> None:
        cl.enqueue_copy(self._queue, raw, self.working[name], **self._extent(name))

    def write(self, name: str, raw: Array) -> None:
        cl.enqueue_copy(self._queue, self.working[name], raw, **self._extent(name))

    def packed(self, name: str, data: Data) -> Array:
        return self.layouts[name].pack(data, self.plan.count(name))

    def copy(self, source: str, target: str) -> None:
        if source == target:
            return
        if self.layouts[source] == self.layouts[target] and self._images.isdisjoint((source, target)):
            self._device.copier.copy(self.working[target], self.working[source], self.size(source))
        else:
            self.write(target, self.packed(target, self.read(source)))

    def fill(self, name: str, value: Data) -> None:
        count, element = self.plan.count(name), self.layouts[name].pack(value, 1)
        if name not in self._images and not element.any():
            self._device.copier.fill(self.working[name], 0, element.size * count)
        elif name not in self._images and element.size <= 128 and element.size.bit_count() == 1:
            cl.enqueue_fill_buffer(self._queue, self.working[name], element, 0, element.size * count)
        else:
            self.write(name, np.tile(element, count))

    def _extent(self, name: str) -> dict[str, Any]:
        if name not in self._images:
            return {}
        shape = self.plan.shapes[name]
        return {"origin": (0,) * len(shape), "region": shape[::-1]}

    def _guard(self, name: str) -> Array:
        """The bytes behind a buffer. A stray read gets a NaN, and a stray write shows.

        The NaNs are signalling, so arithmetic changes their bits, and each buffer has its own, so a copy does too.
        """
        layout, mark = self.layouts[name], list(self.inputs).index(name) % 63 + 1
        element = np.full(layout.size, 0x100 - mark, np.uint8)
        for leaf, values in zip(layout.leaves, layout.unpack(element).values(), strict=True):
            if leaf.base in FORMATS:
                bits = f"u{values.itemsize}"
                values.view(bits)[...] = np.array(np.inf, dtype_of(leaf.base)).view(bits) | mark
        return np.tile(element, -(-_GUARD_BYTES // element.size))[:_GUARD_BYTES]

    def _copies_kept(self, name: str) -> int:
        declared = self.plan.count(name) * self.plan.inputs[name].layout.size
        return min(max(_BYTES_OF_COPIES // declared, _FEWEST_COPIES), _MOST_COPIES)

    def _pristine_copy(self, name: str) -> Any:
        copies, form = self._pristine[name], self.forms[name]
        copy = copies.pop(form, None)
        if copy is None:
            if len(copies) >= self._copies_kept(name):
                del copies[next(iter(copies))]
            copy = self._new_copy(name)
        copies[form] = copy
        return copy

    def _new_copy(self, name: str) -> Any:
        """Of a buffer that starts as zeros, only the guard is kept."""
        if name in self._images:
            return self.packed(name, self.inputs[name])
        guarded = name not in self._constant
        pieces = [self.packed(name, self.inputs[name])] if self.inputs[name] or not guarded else []
        pieces += [self._guard(name)] * guarded
        copy, offset = self._new_buffer(name, sum(piece.size for piece in pieces)), 0
        for piece in pieces:
            cl.enqueue_copy(self._queue, copy, piece, dst_offset=offset)
            offset += piece.size
        return copy

    def _new_buffer(self, name: str, size: int) -> Any:
        if size > (limit := self._device.device.max_mem_alloc_size):
            cause = f"it needs {size / 2**20:,.0f} MiB, and the device allows {limit / 2**20:,.0f} MiB for one buffer"
            raise MachineError(cause, self.plan.inputs[name].place)
        return cl.Buffer(self._device.context, cl.mem_flags.READ_WRITE, size)

    def _new_image(self, name: str) -> Any:
        input_, shape = self.plan.inputs[name], self.plan.shapes[name]
        assert input_.image is not None
        order, type_ = input_.image.order, input_.image.type
        format_ = cl.ImageFormat(getattr(cl.channel_order, order.upper()), getattr(cl.channel_type, type_.upper()))
        try:
            return cl.create_image(self._device.context, cl.mem_flags.READ_WRITE, format_, shape[::-1])
        except cl.Error as error:
            cause = f"the device has no {order}/{type_} image of the shape {list(shape)}: {error}"
            raise MachineError(cause, input_.place) from None
