"""The driver's statuses, with the numbers that cuda.h gives them."""

from enum import IntEnum


class Status(IntEnum):
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    NOT_INITIALIZED = 3
    NO_DEVICE = 100
    INVALID_DEVICE = 101
    INVALID_IMAGE = 200
    INVALID_CONTEXT = 201
    NO_BINARY_FOR_GPU = 209
    INVALID_PTX = 218
    INVALID_HANDLE = 400
    NOT_FOUND = 500
    NOT_READY = 600
    ILLEGAL_ADDRESS = 700
    CONTEXT_IS_DESTROYED = 709
    ASSERT = 710
    MISALIGNED_ADDRESS = 716
    LAUNCH_FAILED = 719
    SYSTEM_DRIVER_MISMATCH = 803
    UNKNOWN = 999


class Refused(Exception):
    """The call fails, and the context is as it was."""

    def __init__(self, status):
        self.status = status


class Poisoned(Refused):
    """The call fails, and so does every later one that needs the context."""


class Misuse(Exception):
    """A real driver may let this pass, or do anything."""


def require(condition, status=Status.INVALID_VALUE):
    if not condition:
        raise Refused(status)
