"""Where a campaign's data is kept: what kernels work in, and the copies that this is restored from.

The working buffers are on the device. The copies are too, as far as they fit beside them, and else in temporary files.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from halfweave.backends.context import Buffer, Image
from halfweave.backends.errors import OutOfMemory
from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array
from halfweave.core.chunks import release_pages
from halfweave.core.errors import MachineError
from halfweave.core.garbage import return_free_memory
from halfweave.core.layouts import Data, Layout
from halfweave.runner.child.device import OpenDevice

from .errors import BufferTooLarge
from .stored_arrays import in_temporary_file

GUARD_BYTES = 4096
PIECE_BYTES = 2**25  # that go between the host and the device at a time
# The copies that are kept of one buffer, in different layouts. Only structs have more than the fewest.
_FEWEST_COPIES, _MOST_COPIES, _BYTES_OF_COPIES = 4, 32, 2**28
# What a campaign may hold, in multiples of its declared bytes. A processor's memory also has the compilers in it.
_MULTIPLE, _MULTIPLE_ON_PROCESSOR = 2.85, 2.1
_ALWAYS_ALLOWED = 2**31  # bytes
_USABLE = 0.85  # of the device's memory. The driver, a display and the flushing of caches need some too.
_LARGE = 4  # A campaign is large if it may hold less than so many times its declared bytes.

Copy = Buffer | Array  # on the device, or on the host


class BufferForm(NamedTuple):
    layout: Layout
    elements: int

    @property
    def size(self) -> int:
        return self.elements * self.layout.size


def check_fits(device: OpenDevice, plan: Plan) -> None:
    """Refuse a campaign whose declared buffers are too much for the device, before any of them is made."""
    for name, input_ in plan.inputs.items():
        if not input_.image:
            _check_one(device, plan.count(name) * input_.layout.size, input_.place)
    total = device.context.limits.total_bytes
    if plan.buffer_bytes > total:
        raise MachineError(f"its buffers need {_mib(plan.buffer_bytes)}, and the device has {_mib(total)}", plan.file)


def _check_one(device: OpenDevice, size: int, place: str) -> None:
    limit = device.context.limits.buffer_bytes
    if size > limit:
        raise BufferTooLarge(f"it needs {_mib(size)}, and the device allows {_mib(limit)} for one buffer", place)


def _mib(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"


class Memory:
    """What all variants share, for one set of inputs."""

    def __init__(self, device: OpenDevice, plan: Plan, inputs: Mapping[str, Data]) -> None:
        self.device = device
        self.context = device.context
        self.inputs = inputs
        self.working: dict[str, Buffer | Image] = {}  # what kernels are given
        self.copies: dict[str, dict[BufferForm, Copy]] = {name: {} for name in inputs}  # the last used last
        self.in_place: set[str] = set()  # the buffers that kernels read straight from a copy
        self.scratch: dict[str, Buffer] = {}  # of the checksums
        self.least_timeout = 0.0  # for a pass on these inputs, whatever the plan says
        self._plan = plan
        self._own: dict[str, Buffer] = {}  # of `working`, those that are not copies
        self._working_bytes = declared = plan.buffer_bytes
        self._saved_bytes = 0
        multiple = _MULTIPLE_ON_PROCESSOR if device.shares_host_memory else _MULTIPLE
        self._allowed = min(max(multiple * declared, _ALWAYS_ALLOWED), _USABLE * self.context.limits.total_bytes)
        self.is_large = self._allowed < _LARGE * declared

    def prepare_for(self, forms: Mapping[str, BufferForm]) -> None:
        """Make room for working buffers of these forms."""
        needed, total = sum(form.size for form in forms.values()), self.context.limits.total_bytes
        if needed > total:
            raise OutOfMemory(f"its buffers need {_mib(needed)}, and the device has {_mib(total)}")
        needed = max(needed, self._plan.buffer_bytes)
        if needed > self._working_bytes:
            self._working_bytes = needed
            self._drop_copies_beyond(self._room_for_copies)
        elif needed < self._working_bytes and self.is_large:  # after the reference
            self._working_bytes = needed
            self._free_working()

    def work_in(self, name: str, size: int, *, exactly: bool = False) -> Buffer:
        """Give kernels a buffer of this size, or a larger one."""
        held = self._own[name].size if name in self._own else 0
        if held < size or (exactly and held > size):
            self._forget_working(name)
            self._own[name] = self.new_buffer(name, size)
        self.working[name] = self._own[name]
        return self._own[name]

    def work_in_copy(self, name: str, copy: Buffer) -> None:
        if name in self._own:
            self._forget_working(name)
        self.working[name] = copy

    def copies_kept(self, name: str, form: BufferForm) -> int:
        declared_bytes = form.elements * self._plan.inputs[name].layout.size
        return min(max(_BYTES_OF_COPIES // declared_bytes, _FEWEST_COPIES), _MOST_COPIES)

    def copy_of(self, name: str, form: BufferForm, size: int, pieces: Callable[[], Iterable[Array]]) -> Copy:
        """If there is none yet, `pieces` gives its `size` bytes."""
        copies = self.copies[name]
        if form in copies:
            copies[form] = copies.pop(form)
            return copies[form]
        # The oldest goes first, since there may be no room for one more.
        if len(copies) >= self.copies_kept(name, form):
            del copies[next(iter(copies))]
        copies[form] = self._new_copy(name, form, size, pieces)
        return copies[form]

    def _new_copy(self, name: str, form: BufferForm, size: int, pieces: Callable[[], Iterable[Array]]) -> Copy:
        if self._plan.inputs[name].image:
            return np.concatenate(list(pieces()))
        is_for_reference = self.is_large and form.layout.size > self._plan.inputs[name].layout.size
        has_room = self._bytes_of_copies + size <= self._room_for_copies and not is_for_reference
        if has_room or size <= GUARD_BYTES:
            with suppress(OutOfMemory):
                copy = self.new_buffer(name, size)
                self.upload(copy, pieces())
                return copy
        return in_temporary_file(pieces())

    def upload(self, buffer: Buffer, pieces: Iterable[Array], offset: int = 0) -> None:
        for piece in pieces:
            for start in range(0, piece.size, PIECE_BYTES):
                self.context.write(buffer, piece[start : start + PIECE_BYTES], offset + start)
                release_pages(piece)
            offset += piece.size

    def new_buffer(self, name: str, size: int) -> Buffer:
        _check_one(self.device, size, self._plan.inputs[name].place)
        return self.context.allocate(size)

    @contextmanager
    def room_for_states(self, size: int) -> Iterator[bool]:
        """Keep so many bytes free for states in mid-pass. It gives whether that can be done."""
        if self._working_bytes + size > self._allowed:
            yield False
            return
        self._saved_bytes = size
        self._drop_copies_beyond(self._room_for_copies)
        try:
            yield True
        finally:
            self._saved_bytes = 0

    def give_up_copies(self) -> bool:
        """Keep them on the host from now on, as other programs hold some of the device. Tell if that frees any."""
        had_any = self._bytes_of_copies > GUARD_BYTES * len(self.copies)
        if had_any:
            self._allowed = 0
            self.leave_device()
        return had_any

    def leave_device(self) -> None:
        """Free all that it has there. The next pass makes it again."""
        self._free_working()
        self.scratch.clear()
        self._drop_copies_beyond(0)

    @property
    def _room_for_copies(self) -> float:
        return self._allowed - self._working_bytes - self._saved_bytes

    @property
    def _bytes_of_copies(self) -> int:
        return sum(self._copies_on_device().values())

    def _copies_on_device(self) -> dict[tuple[str, BufferForm], int]:
        """Their sizes."""
        return {
            (name, form): copy.size
            for name, copies in self.copies.items()
            for form, copy in copies.items()
            if not isinstance(copy, np.ndarray)
        }

    def _drop_copies_beyond(self, room: float) -> None:
        sizes = self._copies_on_device()
        for name, form in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if self._bytes_of_copies <= room:
                break
            if self.working.get(name) is self.copies[name][form]:
                del self.working[name]
            del self.copies[name][form]
            return_free_memory()

    def _forget_working(self, name: str) -> None:
        had_own = self._own.pop(name, None) is not None
        self.working.pop(name, None)
        if had_own and self.is_large:
            return_free_memory()

    def _free_working(self) -> None:
        for name in list(self.working):
            self._forget_working(name)
