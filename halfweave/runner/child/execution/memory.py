"""A campaign's buffers on the device.

The original and the variants work in the same memory, so none is favoured by where its pages happen to
lie. Before each pass that memory is restored from a copy in the formats of whichever runs. That leaves
more of a narrow variant's data in the caches, so a GPU's are then flushed. For data far beyond any cache, the copying
takes several times as long as a streaming kernel. There, what kernels only read is read from those copies.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from halfweave.backends.context import Buffer, Image
from halfweave.backends.errors import DeviceError
from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Copy, Fill, Write
from halfweave.core.arrays import Array
from halfweave.core.errors import MachineError
from halfweave.core.formats import FORMATS, dtype_of
from halfweave.core.layouts import Data, Layout
from halfweave.runner.child.device import OpenDevice

from .errors import BufferTooLarge
from .variables import ProgramVariables

_GUARD_BYTES = 4096
_ZERO = np.zeros(1, np.uint8)
# The copies that are kept of one buffer, in different layouts. Only structs have more than the fewest.
_FEWEST_COPIES, _MOST_COPIES, _BYTES_OF_COPIES = 4, 32, 2**28
_BEYOND_CACHES = 2**28  # bytes as declared, so 64 MiB even if all go from double to half


Saved = dict[str, Any]  # by a buffer's name: its copy on the device, or for an image its bytes on the host


class BufferForm(NamedTuple):
    layout: Layout
    elements: int


class Memory:
    """What all variants share, for one set of inputs."""

    def __init__(self, device: OpenDevice, inputs: Mapping[str, Data]) -> None:
        self.device = device
        self.context = device.context
        self.inputs = inputs
        self.working: dict[str, Buffer | Image] = {}  # what kernels are given
        # What `working` is restored from: a buffer on the device, or for an image its bytes on the host.
        self.pristine: dict[str, LRUCache[BufferForm, Any]] = {name: LRUCache(_MOST_COPIES) for name in inputs}
        self.in_place: set[str] = set()  # the buffers that kernels read straight from `pristine`
        self.scratch: dict[str, Buffer] = {}  # of the checksums
        self.least_timeout = 0.0  # for a pass on these inputs, whatever the plan says


class Buffers:
    """That memory as one variant sees it."""

    def __init__(
        self, memory: Memory, plan: Plan, layouts: Mapping[str, Layout], variables: Sequence[ProgramVariables] = ()
    ) -> None:
        """The `variables` of its programs are restored with the buffers."""
        self.layouts = layouts
        self.plan = plan
        self.inputs = memory.inputs
        self.working = memory.working
        self.forms = {name: BufferForm(layout, plan.count(name)) for name, layout in layouts.items()}
        self._variables = variables
        self._pristine = memory.pristine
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
        form = self.forms[name]
        return form.elements * form.layout.size

    @property
    def ready(self) -> bool:
        """Whether restoring them takes no more than copies."""
        return all(form in self._pristine[name] for name, form in self.forms.items())

    def fits_beside(self, others: Sequence["Buffers"]) -> bool:
        """Whether all can take turns without their inputs being converted again and again."""
        return all(
            len({buffers.forms[name] for buffers in (self, *others)}) <= self._copies_kept(name) for name in self.forms
        )

    def restore(self) -> None:
        for variables in self._variables:
            variables.restore()
        for name in self.layouts:
            pristine = self._pristine_copy(name)
            if name in self._images:
                if name not in self.working:
                    self.working[name] = self._new_image(name)
                self.write(name, pristine)
            elif name in self._constant or name in self._in_place:
                self.working[name] = pristine
            else:
                self._restore_buffer(name, pristine)
        if not self.plan.campaign.search.warm_caches:
            self._device.flush_caches()
        self._context.finish()

    def save(self, earlier: Saved | None = None) -> Saved:
        """A copy of what kernels can have changed. It takes the memory of an `earlier` one."""
        saved = earlier or {}
        for name in self.layouts.keys() - self._constant - self._in_place:
            if name in self._images:
                saved[name] = self._read_bytes(name)
            else:
                if name not in saved:
                    saved[name] = self._new_buffer(name, self.size(name))
                self._context.copy(saved[name], self.working[name], self.size(name))
        return saved

    def load(self, saved: Saved) -> None:
        """Go back to a saved state, whatever other variants have done to the memory since."""
        for name in self.layouts:
            if name not in saved:
                self.working[name] = self._pristine_copy(name)
            elif name in self._images:
                self.write(name, saved[name])
            else:
                self._context.copy(self.working[name], saved[name], self.size(name))
        self._context.finish()

    def use_inputs_in_place(self, whole_pass: Callable[[], object]) -> None:
        """Have large inputs read in place. A kernel can cast `const` away, so a pass has to show that it does not."""
        if sum(map(self.size, self.layouts)) < _BEYOND_CACHES:
            return
        whole_pass()
        for name in self.layouts.keys() - self._images - self.plan.handled:
            is_const = all(parameter.const for parameter in self.plan.parameters[name])
            data = self.inputs[name]
            if data and is_const and np.array_equal(self._read_bytes(name), self._packed(name, data)):
                self._in_place.add(name)

    def overrun(self) -> str | None:
        """A buffer whose guard was written to."""
        guard = np.empty(_GUARD_BYTES, np.uint8)
        for name in sorted(self.layouts.keys() - self._images - self._constant):
            self._context.read(self.working[name], guard, self.size(name))
            if (guard != self._guard(name)).any():
                return name
        return None

    def read(self, name: str) -> Data:
        return self.layouts[name].unpack(self._read_bytes(name))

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
        return layout.unpack(raw)

    def _read_bytes(self, name: str) -> Array:
        raw = np.empty(self.size(name), np.uint8)
        self.read_into(name, raw)
        return raw

    def _packed(self, name: str, data: Data) -> Array:
        return self.layouts[name].pack(data, self.forms[name].elements)

    def _restore_buffer(self, name: str, pristine: Buffer) -> None:
        size = self.size(name) + _GUARD_BYTES
        if name not in self.working or self.working[name].size < size:
            self.working[name] = self._new_buffer(name, size)
        if self.inputs[name]:
            self._context.copy(self.working[name], pristine, size)
        else:
            self._context.fill(self.working[name], _ZERO, size - _GUARD_BYTES)
            self._context.copy(self.working[name], pristine, _GUARD_BYTES, size - _GUARD_BYTES)

    def _guard(self, name: str) -> Array:
        """The bytes behind a buffer. A stray read gets a NaN, and a stray write shows.

        The NaNs are signalling, so arithmetic changes their bits, and each buffer has its own, so a copy does too.
        """
        layout = self.layouts[name]
        mark = list(self.inputs).index(name) % 63 + 1
        element = np.full(layout.size, 0x100 - mark, np.uint8)
        for leaf, values in zip(layout.leaves, layout.unpack(element).values(), strict=True):
            if leaf.base in FORMATS:
                bits = f"u{values.itemsize}"
                values.view(bits)[...] = np.array(np.inf, dtype_of(leaf.base)).view(bits) | mark
        return np.tile(element, math.ceil(_GUARD_BYTES / element.size))[:_GUARD_BYTES]

    def _copies_kept(self, name: str) -> int:
        declared_bytes = self.forms[name].elements * self.plan.inputs[name].layout.size
        return min(max(_BYTES_OF_COPIES // declared_bytes, _FEWEST_COPIES), _MOST_COPIES)

    def _pristine_copy(self, name: str) -> Any:
        copies, form = self._pristine[name], self.forms[name]
        try:
            return copies[form]
        except KeyError:
            # The oldest goes first, since there may be no room for one more.
            if len(copies) >= self._copies_kept(name):
                copies.popitem()
        copies[form] = self._new_copy(name)
        return copies[form]

    def _new_copy(self, name: str) -> Any:
        data = self.inputs[name]
        if name in self._images:
            return self._packed(name, data)
        if name in self._constant:
            pieces = [self._packed(name, data)]
        elif data:
            pieces = [self._packed(name, data), self._guard(name)]
        else:  # it starts as zeros, which need no copy
            pieces = [self._guard(name)]
        copy = self._new_buffer(name, sum(piece.size for piece in pieces))
        offset = 0
        for piece in pieces:
            self._context.write(copy, piece, offset)
            offset += piece.size
        return copy

    def _new_buffer(self, name: str, size: int) -> Buffer:
        limit = self._context.limits.buffer_bytes
        if size > limit:
            cause = f"it needs {size / 2**20:,.0f} MiB, and the device allows {limit / 2**20:,.0f} MiB for one buffer"
            raise BufferTooLarge(cause, self.plan.inputs[name].place)
        return self._context.allocate(size)

    def _new_image(self, name: str) -> Image:
        input_, shape = self.plan.inputs[name], self.plan.shapes[name]
        format_ = input_.image
        assert format_ is not None
        try:
            return self._context.image(format_, shape)
        except DeviceError as error:
            cause = f"the device has no {format_.order}/{format_.type} image of the shape {list(shape)}: {error}"
            raise MachineError(cause, input_.place) from None
