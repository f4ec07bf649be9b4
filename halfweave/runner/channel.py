"""The child's side of the pipe to its parent, which enforces the deadlines that are announced here."""

import json
from collections.abc import Callable
from typing import Any, TextIO

from .process import WORK_SECONDS

# The parent tries again if a child is lost in a phase that runs one of these.
WIDE_REFERENCE, BOUNDS_CHECK = "the reference in double", "the kernels with their bounds checked"


class Spoilt(Exception):
    """A kernel may have written anywhere, so this process must measure nothing more."""


class Channel:
    def __init__(self, replies: TextIO, next_line: Callable[[], str], variant: str | None = None) -> None:
        self._replies = replies
        self._next_line = next_line
        self._variant = variant

    def about(self, variant: str) -> "Channel":
        """For work that is this variant's fault if it ends the process."""
        return Channel(self._replies, self._next_line, variant)

    def send(self, *message: Any) -> None:
        self._replies.write(json.dumps(message) + "\n")
        self._replies.flush()

    def ask(self, question: Any) -> Any:
        self.send("question", question)
        return json.loads(self._next_line())[1]["answer"]

    def working(self, doing: str) -> None:
        self.running(doing, WORK_SECONDS, WORK_SECONDS)

    def running(self, doing: str, left: float | None, limit: float | None) -> None:
        self.send("phase", doing, left, limit, self._variant)

    def waiting(self) -> None:
        self.running("waiting for the device", None, None)
