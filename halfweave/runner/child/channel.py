"""The child's side of the pipe to its parent, which enforces the deadlines that are announced here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self, TextIO

from halfweave.core.frozen import Frozen
from halfweave.runner.messages import MetricAnswer, MetricQuestion, Progress, Role, WaitingForDevice, decode, encode


@dataclass(frozen=True)
class Channel:
    replies: TextIO
    next_line: Callable[[], str]
    # What the parent is to blame, if work that is announced on this channel ends the process.
    variant: str | None = None
    role: Role | None = None

    def blaming(self, variant: str) -> Self:
        return replace(self, variant=variant)

    def with_role(self, role: Role) -> Self:
        return replace(self, role=role)

    def send(self, message: Frozen) -> None:
        self._write(encode(message))

    def receive(self) -> Frozen:
        return decode(self.next_line())

    def working(self, doing: str) -> None:
        self.send(Progress(doing=doing, variant=self.variant, role=self.role))

    def building(self, doing: str) -> None:
        """Announce work whose failure is a failed build."""
        self.send(Progress(doing=doing, variant=self.variant, role=self.role, is_build=True))

    def running(self, doing: str, seconds_left: float, limit: float) -> None:
        self._write(_encoded_progress(doing, seconds_left, limit, self.variant, self.role))

    def waiting(self) -> None:
        self.send(WaitingForDevice())

    def ask_custom_metric(self, got: Path, reference: Path) -> float | None:
        self.send(MetricQuestion(got_file=str(got), reference_file=str(reference)))
        answer = self.receive()
        assert isinstance(answer, MetricAnswer)
        return answer.figure

    def _write(self, line: str) -> None:
        self.replies.write(line)
        self.replies.flush()


@lru_cache(64)
def _encoded_progress(doing: str, seconds_left: float, limit: float, variant: str | None, role: Role | None) -> str:
    """Every pass of a variant sends the same line, and a short pass would notice the time to encode it."""
    return encode(Progress(doing=doing, seconds_left=seconds_left, limit=limit, variant=variant, role=role))
