"""The emulator's memory, which is the host's: buffers, and variables laid out in them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from halfweave.backends.errors import LaunchFailed, OutOfMemory
from halfweave.backends.ptx.syntax import Variable
from halfweave.core.arrays import Array

ALIGNMENT = 256  # as cudaMalloc's
SHARED_START = 1024  # a GPU keeps the bytes before that for itself, so reading a little before an array is no fault
SHARED_REACH = 2**18  # more than a block can have

_MARGIN = 4096  # on either side. A GPU's pages are large, so an access just outside a buffer seldom faults there.


class HostBuffer:
    def __init__(self, size: int) -> None:
        try:
            whole = np.empty(size + 2 * _MARGIN + ALIGNMENT, np.uint8)
        except MemoryError:
            raise OutOfMemory(f"the host has no room for {size:,} more bytes") from None
        start = _MARGIN + -whole.ctypes.data % ALIGNMENT
        whole[:start] = whole[start + size :] = 0
        self.size = size
        self.bytes = whole[start : start + size]
        self.address: int = whole.ctypes.data + start

    def part(self, offset: int, size: int) -> Array:
        if not 0 <= offset <= offset + size <= self.size:
            raise LaunchFailed(f"{size:,} bytes from {offset:,} on are not inside a buffer of {self.size:,}")
        return self.bytes[offset : offset + size]


class Layout(NamedTuple):
    offsets: dict[str, int]
    end: int


def lay_out(variables: Iterable[Variable], start: int = 0) -> Layout:
    offsets, end = {}, start
    for variable in variables:
        offsets[variable.name] = round_up(end, variable.alignment)
        end = offsets[variable.name] + variable.size
    return Layout(offsets, end)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
