"""The ways in which an emulated kernel fails as it would on a GPU."""

from enum import IntEnum

from halfweave.backends.errors import ContextCorrupted


class Fault(IntEnum):
    """The translated kernels know these by the same names."""

    MISALIGNED = 1
    ILLEGAL_ADDRESS = 2
    TRAP = 3
    ASSERTION = 4
    DEADLOCK = 5


_CAUSES = {
    Fault.MISALIGNED: "misaligned address: an access has to start at a multiple of its size",
    Fault.ILLEGAL_ADDRESS: "illegal address: an access is far outside shared memory",
    Fault.TRAP: "a thread has run into a trap",
    Fault.ASSERTION: "an assertion fails",
    Fault.DEADLOCK: "a warp waits for lanes of its mask that never come",
}


class KernelFault(ContextCorrupted):
    def __init__(self, fault: Fault, detail: str | None = None) -> None:
        super().__init__(f"{_CAUSES[fault]}: {detail}" if detail else _CAUSES[fault])
        self.fault = fault


class PendingFault:
    """As on a GPU, a fault shows when the host next waits for the device, and no kernel runs in between."""

    def __init__(self) -> None:
        self.fault: KernelFault | None = None

    def raise_if_any(self) -> None:
        fault, self.fault = self.fault, None
        if fault:
            raise fault
