"""The ways in which a command can end with no answer from the child."""

from halfweave.runner.messages import Progress


class ChildLost(Exception):
    """The child died, was killed, or can no longer be trusted."""

    def __init__(self, message: str, progress: Progress, timeout: float | None = None) -> None:
        super().__init__(message)
        self.progress = progress  # the last that it told
        self.timeout = timeout  # that it ran into


class ChildKilled(ChildLost):
    """It was killed from outside: by the system for lack of memory, or for a reason that is not the variant's."""


class Aborted(Exception):
    """Another thread has called the work off."""


class OutOfTime(Exception):
    """The caller's own time ran out, which says nothing about the work."""
