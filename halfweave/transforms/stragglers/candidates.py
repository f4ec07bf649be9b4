"""The loops or the branches that are examined together, and the checks that both kinds go through.

A set of candidates is an integer with a bit for each, so one pass over the graph of dependence answers for them all.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from halfweave.source.dependence import Dependence, Governors, Hazard
from halfweave.source.dependence.bitsets import members
from halfweave.source.dependence.control_flow import Control

from .repeats import RepeatedAccess, Repeats


class Candidates:
    def __init__(self, controls: Sequence[Control]) -> None:
        self.controls = controls
        self.bits: dict[Hashable, int] = {control: 1 << number for number, control in enumerate(controls)}
        self.remaining = (1 << len(controls)) - 1  # those that nothing has ruled out yet
        self.reasons: dict[Control, str] = {}  # against the others

    def remaining_among(self, bits: int) -> list[Control]:
        return [self.controls[number] for number in members(bits & self.remaining)]

    def decline(self, bits: int, reason: str) -> None:
        """Rule these out. One that is ruled out already keeps its first reason."""
        self.reasons |= dict.fromkeys(self.remaining_among(bits), reason)
        self.remaining &= ~bits

    def check_barriers(self, dependence: Dependence, affected: Mapping[Hashable, int]) -> None:
        """`affected` has the candidates that have a say in each decision."""
        for routine, barrier, _ in dependence.barriers:
            reason = f"it decides which work-items reach the {barrier.name} in line {routine.line(barrier)}"
            for governor in dependence.governors(routine, barrier):
                self.decline(affected.get(governor, 0), reason)


class BoundsChecks:
    """Finds the decisions that may be all that keeps a work-item from an access or a division."""

    def __init__(self, dependence: Dependence, repeats: Repeats, affected: Mapping[Hashable, int]) -> None:
        """`affected` has the candidates that have a say in each decision."""
        self._dependence = dependence
        self._repeats = repeats
        self._affected = affected
        # The same for a repeated access, without the decisions that it is known to be made in spite of.
        self._still_affected: dict[tuple[RepeatedAccess | None, Hashable], int] = {}

    def of(self, hazard: Hazard, wanted: int) -> Iterator[tuple[Hashable, int]]:
        """Yield each such decision, with those of the wanted candidates that have a say in it."""
        for governor in self._dependence.governors(hazard.routine, hazard.term):
            if self._affected.get(governor, 0) & wanted:
                yield from self._decisions_in(governor, self._repeats.of(hazard), wanted)

    def _decisions_in(
        self, governor: Hashable, access: RepeatedAccess | None, wanted: int
    ) -> Iterator[tuple[Hashable, int]]:
        bits = self._candidates_in(governor, access) & wanted
        if not bits:
            return
        if isinstance(governor, Governors):
            first, second = governor.halves
            yield from self._decisions_in(first, access, wanted)
            yield from self._decisions_in(second, access, wanted)
            if access:
                in_both_halves = self._candidates_in(first, access) | self._candidates_in(second, access)
                self._still_affected[access, governor] = in_both_halves
        elif access and isinstance(governor, Control) and access.is_made_in_spite_of(governor):
            self._still_affected[access, governor] = 0
        else:
            yield governor, bits

    def _candidates_in(self, governor: Hashable, access: RepeatedAccess | None) -> int:
        return self._still_affected.get((access, governor), self._affected.get(governor, 0))


def in_words(hazard: Hazard) -> str:
    return f"{hazard.routine.text(hazard.term)} in line {hazard.routine.line(hazard.term)}"
