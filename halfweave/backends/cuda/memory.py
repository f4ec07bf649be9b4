"""Allocate, copy and fill a GPU's memory."""

from cuda.bindings import driver as cu

from halfweave.backends.errors import LaunchFailed
from halfweave.core.arrays import Array

from .driver import call
from .stream import Stream

_FILLS = {1: cu.cuMemsetD8Async, 2: cu.cuMemsetD16Async, 4: cu.cuMemsetD32Async}  # by the pattern's bytes


class CudaBuffer:
    def __init__(self, stream: Stream, size: int) -> None:
        self.size = size
        stream.make_current()
        self.address = int(call(cu.cuMemAlloc, max(size, 1)))
        stream.free_with(self, cu.cuMemFree, self.address)

    def address_of(self, offset: int, size: int) -> int:
        """Of a range that has to lie inside it. A bare address may just as well be in the next buffer."""
        if offset < 0 or offset + size > self.size:
            raise LaunchFailed(f"{size:,} bytes from {offset:,} on are outside a buffer of {self.size:,}")
        return self.address + offset


def write(stream: Stream, address: int, values: Array) -> None:
    if values.nbytes:
        stream.enqueue(cu.cuMemcpyHtoDAsync, address, values, values.nbytes)
    stream.finish()


def read(stream: Stream, address: int, into: Array) -> None:
    if into.nbytes:
        stream.enqueue(cu.cuMemcpyDtoHAsync, into, address, into.nbytes)
    stream.finish()


def copy(stream: Stream, target: int, source: int, size: int) -> None:
    if size:
        stream.enqueue(cu.cuMemcpyDtoDAsync, target, source, size)


def fill(stream: Stream, address: int, pattern: Array, size: int) -> None:
    if not size:
        return
    if pattern.nbytes in _FILLS:
        word = int.from_bytes(pattern.tobytes(), "little")
        stream.enqueue(_FILLS[pattern.nbytes], address, word, size // pattern.nbytes)
        return
    # The driver has no wider fill, so what is there is doubled until it is enough.
    write(stream, address, pattern)
    done = pattern.nbytes
    while done < size:
        copy(stream, address + done, address, min(done, size - done))
        done *= 2
