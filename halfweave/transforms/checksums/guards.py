"""TEMPORARY: the old names of `program`, for the runner."""

from .program import (
    AGAIN,
    BEFORE,
    C_ROWS,
    COLUMNS,
    FAULTS,
    NOTES,
    REPLACED,
    RESTORE,
    ROWS,
    STATUS_INTS,
    TRIES,
    InjectedFaults,
    padded,
)
from .program import CORRECTION_STAGES as MENDING_STAGES
from .program import ChecksumProgram as Guard

__all__ = [
    "AGAIN",
    "BEFORE",
    "COLUMNS",
    "C_ROWS",
    "FAULTS",
    "MENDING_STAGES",
    "NOTES",
    "REPLACED",
    "RESTORE",
    "ROWS",
    "STATUS_INTS",
    "TRIES",
    "Guard",
    "InjectedFaults",
    "padded",
]
