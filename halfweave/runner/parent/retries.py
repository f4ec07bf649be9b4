"""Decide whether work that has lost a child gets another try."""

from collections.abc import Hashable

from halfweave.runner.messages import Role

from .errors import ChildKilled, ChildLost


class Retries:
    """A piece of `work` is a command's class or a variant's id. A `case` is a set of inputs."""

    def __init__(self) -> None:
        self.reference_crashes: dict[int | None, str] = {}  # how the default reference has ended a child, by case
        self._lost_bounds_checks: set[int | None] = set()
        self._lost_in: set[Hashable] = set()

    def should_retry(self, lost: ChildLost, work: Hashable) -> bool:
        """A kill from outside is only blamed on the work if it happens a second time."""
        is_first = work not in self._lost_in
        self._lost_in.add(work)
        return is_first and isinstance(lost, ChildKilled)

    def has_ended(self, work: Hashable) -> None:
        self._lost_in.discard(work)

    def take_fallback(self, lost: ChildLost, case: int | None, *, has_default_reference: bool) -> bool:
        """The next child lets the original take the reference's place, or gives the original's check more time."""
        role = lost.progress.role
        if role is Role.WIDE_REFERENCE and has_default_reference and case not in self.reference_crashes:
            self.reference_crashes[case] = str(lost).replace(role, "it")
            return True
        if role is Role.BOUNDS_CHECK and lost.progress.variant is None and case not in self._lost_bounds_checks:
            self._lost_bounds_checks.add(case)
            return True
        return False
