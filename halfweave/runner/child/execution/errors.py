"""The ways in which a pass can fail."""

from halfweave.backends.errors import DeviceError, LaunchFailed, OutOfMemory
from halfweave.core.errors import MachineError


class PassFailed(Exception):
    def __init__(self, cause: str, place: str | None = None, *, refused: bool = False) -> None:
        super().__init__(cause)
        self.place = place
        self.refused = refused  # the driver turned a launch down, or its checksums did, so the context is intact

    @staticmethod
    def because(error: DeviceError, cause: str, place: str | None = None) -> "PassFailed":
        if isinstance(error, OutOfMemory):
            return MemoryFull(cause, place)
        if isinstance(error, LaunchFailed):
            return DoesNotFit(cause, place)
        return PassFailed(cause, place)


class DoesNotFit(PassFailed):
    """The device cannot take a launch's work-groups or arguments."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause, place, refused=True)


class MemoryFull(DoesNotFit):
    """The device has no room for the buffers, which may be another program's doing."""


class BufferTooLarge(MachineError):
    """One buffer is beyond the device's limit."""


class UncorrectableFault(Exception):
    """A matrix product's checksums keep failing."""
