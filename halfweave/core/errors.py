"""The failures that users are told about, each with its place and its cause."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HalfweaveError(Exception):
    """A failure that is shown to the user as one line, with no traceback."""

    exit_status = 1

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause, place)
        self.cause = cause
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class RunError(HalfweaveError):
    """The original or the reference did not run, so there is nothing to compare variants with."""


class InputError(HalfweaveError):
    """Something that the user gave is wrong."""

    exit_status = 2


class MachineError(HalfweaveError):
    """Something is missing on this machine."""

    exit_status = 3


class DiskFullError(MachineError):
    """The disk is full. That says nothing about the campaign, which can go on once there is room."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Report the errors inside as happening under this part of a file, without naming that file twice."""
    try:
        yield
    except HalfweaveError as error:
        file, _, _ = place.rpartition(": ")
        raise type(error)(str(error).removeprefix(f"{file}: "), place) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: its nearest match, or else what there is."""
    names = list(dict.fromkeys(known))
    if near := difflib.get_close_matches(name, names, n=1):
        return f"did you mean '{near[0]}'?"
    if not names:
        return "there are none"
    return "known: " + ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
