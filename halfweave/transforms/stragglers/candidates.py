"""Loops or branches that are examined together, a bit for each, and the checks that both kinds go through."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from halfweave.source.bitsets import members
from halfweave.source.control_flow import Control
from halfweave.source.dependence import Dependence, Effect, Governors

from .repeats import Repeats, Twins


class Candidates:
    def __init__(self, controls: Sequence[Control]) -> None:
        self.controls = controls
        self.bits: dict[Hashable, int] = {control: 1 << number for number, control in enumerate(controls)}
        self.open = (1 << len(controls)) - 1  # those that nothing has ruled out yet
        self.reasons: dict[Control, str] = {}

    def among(self, bits: int) -> list[Control]:
        """Those that are still open."""
        return [self.controls[number] for number in members(bits & self.open)]

    def decline(self, bits: int, reason: str) -> None:
        """Each keeps its first reason."""
        self.reasons |= dict.fromkeys(self.among(bits), reason)
        self.open &= ~bits

    def check_barriers(self, dependence: Dependence, affected: Mapping[Hashable, int]) -> None:
        for routine, term, _ in dependence.barriers:
            for governor in dependence.governors(routine, term):
                reason = f"it decides who gets to the {term.name} in line {routine.line(term)}"
                self.decline(affected.get(governor, 0), reason)


class BoundsChecks:
    """Finds the decisions that may be all that keeps a work-item from an access or a division."""

    def __init__(self, dependence: Dependence, repeats: Repeats, affected: Mapping[Hashable, int]) -> None:
        """`affected` has the candidates that have a say in each decision."""
        self._dependence = dependence
        self._repeats = repeats
        self._affected = affected
        # The same, without the decisions that some twins are known to be made in spite of.
        self._left: dict[tuple[Twins | None, Hashable], int] = {}

    def of(self, hazard: Effect, wanted: int) -> Iterator[tuple[Hashable, int]]:
        """Each decision, with those of the wanted candidates that have a say in it."""
        for governor in self._dependence.governors(hazard.routine, hazard.term):
            if self._affected.get(governor, 0) & wanted:
                yield from self._among(governor, self._repeats.twins_of(hazard), wanted)

    def _among(self, governor: Hashable, twins: Twins | None, wanted: int) -> Iterator[tuple[Hashable, int]]:
        if not (bits := self._bits(governor, twins) & wanted):
            return
        if isinstance(governor, Governors):
            for half in governor.halves:
                yield from self._among(half, twins, wanted)
            if twins:
                first, second = governor.halves
                self._left[twins, governor] = self._bits(first, twins) | self._bits(second, twins)
        elif twins and isinstance(governor, Control) and twins.is_made_in_spite_of(governor):
            self._left[twins, governor] = 0
        else:
            yield governor, bits

    def _bits(self, governor: Hashable, twins: Twins | None) -> int:
        return self._left.get((twins, governor), self._affected.get(governor, 0))


def named(effect: Effect) -> str:
    return f"{effect.routine.text(effect.term)} in line {effect.routine.line(effect.term)}"
