"""Which of the screened variants get a whole pass. That is the dearest step of a search, so few do."""

from collections.abc import Iterator
from itertools import chain

from halfweave.results.expectations import Expectations
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.requests import MeasureRequest
from halfweave.results.single_sites import single_sites_among

# Times the budget. A run is given up if its error is beyond that and growing.
_HOPELESS, _HOPELESS_FOR_NEAR_MISS = 3, 30
_NEAR_MISS = 1000  # times the budget, by what is expected
_WORTH_A_PASS = 1.05  # times the leader's gain
_MOST_SUSPECTS = 4  # of one failure
_MOST_MISSES = 2  # or one, if that was hopeless
_FEW_VARIANTS = 40


class WholeRuns:
    def __init__(self, expectations: Expectations) -> None:
        self._expectations = expectations
        self._history: History = expectations.history

    def for_variant(self, variant: Measurement, hopeless: float = _HOPELESS) -> MeasureRequest:
        goal = self._history.goal
        beyond = None if goal.budget is None else hopeless * goal.loss(goal.budget)
        return MeasureRequest(variants=(variant.variant,), give_up=True, give_up_beyond=beyond)

    def for_suspect(self) -> MeasureRequest | None:
        """After a failure that screening did not foresee, find the change that is to blame.

        The next fastest variants mostly have it too, and each would take a pass to fail.
        """
        expectations, history = self._expectations, self._history
        for failed in filter(self._is_unexplained, expectations.known):
            changes = expectations.changes(failed)
            suspects = [
                variant
                for variant in filter(_awaits_whole_run, history.successful)
                if expectations.is_one_change(variant) and changes.include(expectations.changes(variant))
            ]
            if suspects:
                return self.for_variant(max(suspects, key=history.loss))
        return None

    def for_leader(self) -> MeasureRequest | None:
        """Unless a variant that goes further has held on the whole pass."""
        leader = self._history.leader
        if leader and leader.is_screened and not self._expectations.known_beyond(leader):
            return self.for_variant(leader)
        return None

    def for_near_miss(self) -> MeasureRequest | None:
        """A faster variant that is expected to miss the budget. Its error may stop growing, or even shrink."""
        expectations, history, goal = self._expectations, self._history, self._history.goal
        if goal.budget is None or self._misses() >= _MOST_MISSES:
            return None
        to_beat = _WORTH_A_PASS * (history.gain(history.leader) if history.leader else 0)
        near = [
            variant
            for variant in filter(_awaits_whole_run, history.successful)
            if history.gain(variant) > to_beat and history.gains_clearly(variant)
            if not (history.objective.is_timed and variant.emulated)
            if not history.within_budget(variant) and history.loss(variant) < _NEAR_MISS * goal.loss(goal.budget)
            if not any(map(expectations.disappoints, expectations.known_within(variant)))
        ]
        return self.for_variant(min(near, key=history.loss), _HOPELESS_FOR_NEAR_MISS) if near else None

    def for_other_winner(self) -> MeasureRequest | None:
        """The smallest, or the best-tuned original."""
        failures = sum(map(self._expectations.disappoints, self._expectations.known))
        waiting = list(filter(_awaits_whole_run, self._history.winners))
        return self.for_variant(waiting[0]) if waiting and failures <= _MOST_SUSPECTS else None

    def for_spare_time(self) -> Iterator[Measurement]:
        """Those whose whole errors users would like to see: the front, each site alone, and all of a small space."""
        history = self._history
        alone = single_sites_among(history.summary.space, history.successful).values()
        everything = history.successful if len(history.latest) <= _FEW_VARIANTS else []
        return filter(_awaits_whole_run, chain(history.reported, alone, everything))

    def _is_unexplained(self, known: Measurement) -> bool:
        expectations, history = self._expectations, self._history
        if (
            not expectations.disappoints(known)
            or self._was_expected_to_miss(known)
            or expectations.is_one_change(known)
        ):
            return False
        if history.assessments[known.key].case:
            return False  # on other inputs, about which a pass on these says nothing
        within = expectations.known_within(known)
        tried = sum(map(expectations.is_one_change, within))
        return tried < _MOST_SUSPECTS and not any(map(expectations.disappoints, within))

    def _was_expected_to_miss(self, known: Measurement) -> bool:
        goal = self._history.goal
        return not goal.met_by(goal.error_of(self._expectations.loss_from_screening(known)))

    def _misses(self) -> int:
        """How often it has turned out right to expect a miss."""
        expectations, history, goal = self._expectations, self._history, self._history.goal
        assert goal.budget is not None
        missed = filter(self._was_expected_to_miss, filter(expectations.disappoints, expectations.known))
        return sum(_MOST_MISSES if history.loss(known) > _HOPELESS * goal.loss(goal.budget) else 1 for known in missed)


def _awaits_whole_run(variant: Measurement) -> bool:
    return variant.is_screened and not variant.gave_up
