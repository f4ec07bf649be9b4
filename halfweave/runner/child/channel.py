"""The child's side of the pipe to its parent, which enforces the deadlines that are announced here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
        self.replies.write(encode(message))
        self.replies.flush()

    def receive(self) -> Frozen:
        return decode(self.next_line())

    def working(self, doing: str) -> None:
        self.send(Progress(doing=doing, variant=self.variant, role=self.role))

    def building(self, doing: str) -> None:
        """Announce work whose failure is a failed build."""
        self.send(Progress(doing=doing, variant=self.variant, role=self.role, is_build=True))

    def running(self, doing: str, seconds_left: float, limit: float) -> None:
        self.send(Progress(doing=doing, seconds_left=seconds_left, limit=limit, variant=self.variant, role=self.role))

    def waiting(self) -> None:
        self.send(WaitingForDevice())

    def ask_custom_metric(self, got: Path, reference: Path) -> float | None:
        self.send(MetricQuestion(got_file=str(got), reference_file=str(reference)))
        answer = self.receive()
        assert isinstance(answer, MetricAnswer)
        return answer.figure
