"""The GPU's memory, which is the host's, with every range accounted for."""

import numpy as np

from .statuses import Misuse, Poisoned, Status, require

_MARGIN, _ALIGNMENT = 4096, 256
_UNWRITTEN = 0xA5


class Memory:
    def __init__(self, total):
        self._total = total
        self.allocations = {}  # by address, each with its margins
        self.variables = {}  # the sizes of modules' variables, by address

    @property
    def used(self):
        return sum(whole.size - 2 * _MARGIN for whole in self.allocations.values())

    def allocate(self, size):
        require(size > 0)
        require(self.used + size <= self._total, Status.OUT_OF_MEMORY)
        room = np.full(size + 2 * _MARGIN + _ALIGNMENT, _UNWRITTEN, np.uint8)
        whole = room[-room.ctypes.data % _ALIGNMENT :][: size + 2 * _MARGIN]
        address = whole.ctypes.data + _MARGIN
        self.allocations[address] = whole
        return address

    def free(self, address):
        if self.allocations.pop(address, None) is None:
            raise Misuse("it frees what is not allocated")

    def check_range(self, address, size):
        sizes = {start: whole.size - 2 * _MARGIN for start, whole in self.allocations.items()} | self.variables
        if not any(start <= address and address + size <= start + length for start, length in sizes.items()):
            raise Misuse(f"{size} bytes at {address:#x} are in no one allocation")

    def check_margins(self, addresses):
        """After a kernel that was given these. Those that start no allocation are other arguments."""
        for whole in (self.allocations[address] for address in addresses if address in self.allocations):
            if (whole[:_MARGIN] != _UNWRITTEN).any() or (whole[-_MARGIN:] != _UNWRITTEN).any():
                raise Poisoned(Status.ILLEGAL_ADDRESS)
