"""The ways in which a pass can fail."""

from halfweave.backends.errors import DeviceError, LaunchFailed, OutOfMemory


class PassFailed(Exception):
    def __init__(self, cause: str, place: str | None = None, *, refused: bool = False) -> None:
        super().__init__(cause)
        self.place = place
        self.refused = refused  # the driver turned a launch down, or its checksums did, so the context is intact

    @staticmethod
    def because(error: DeviceError, cause: str, place: str | None = None) -> "PassFailed":
        if isinstance(error, LaunchFailed | OutOfMemory):
            return DoesNotFit(cause, place)
        return PassFailed(cause, place)


class DoesNotFit(PassFailed):
    """The device cannot take a launch's work-groups or arguments, or has no room for the buffers."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause, place, refused=True)


class UncorrectableFault(Exception):
    """A matrix product's checksums keep failing."""
