"""The ways in which a pass can fail."""

from typing import Self

from halfweave.backends.errors import DeviceError, LaunchFailed


class PassFailed(Exception):
    def __init__(self, cause: str, place: str | None = None, *, refused: bool = False) -> None:
        super().__init__(cause)
        self.place = place
        self.refused = refused  # the driver turned a launch down, or its checksums did, so the context is intact

    @classmethod
    def because(cls, error: DeviceError, cause: str, place: str | None = None) -> Self:
        return cls(cause, place, refused=isinstance(error, LaunchFailed))


class UncorrectableFault(Exception):
    """A matrix product's checksums keep failing."""
