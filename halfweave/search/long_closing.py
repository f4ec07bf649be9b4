"""The end of a search whose passes are long: the winners come first, and the rest of the front if time is to spare."""

from collections.abc import Sequence

from halfweave.results import pending
from halfweave.results.expectations import Expectations
from halfweave.results.measurement import Measurement
from halfweave.results.requests import MeasureRequest, Proposal, RangeRequest
from halfweave.results.simplest_smallest import next_simpler
from halfweave.results.simplifying import Additions

from .closing import Closing
from .costs import Costs
from .proofs import check_request, first_proof
from .whole_runs import WholeRuns

_AT_LEAST = 0.6  # of a step's expected seconds have to be left, or it is not begun
_SPARE_BATCH = 4.0  # seconds


class LongClosing(Closing):
    def __init__(
        self, expectations: Expectations, costs: Costs, seconds: float, additions: Additions, spare: float
    ) -> None:
        """`spare` are the seconds that may go into what no winner needs."""
        super().__init__(expectations.history, costs, seconds, additions)
        self._whole_runs = WholeRuns(expectations)
        self._spare = min(spare, seconds)

    def next_proposal(self) -> Proposal | None:
        if self._seconds <= 0:
            return None
        # What only lacks its checks gets them first, so that there is an answer whatever happens later.
        if (request := first_proof(self._history)) and self._has_time_to_check():
            return Proposal(request, self._seconds)
        return self._find_leader() or self._time() or self._check_winners() or self._other_winner() or self._use_spare()

    def _find_leader(self) -> Proposal | None:
        """Stretches settle which is fastest, and a whole pass whether it holds, before it is simplified."""
        history, costs, runs = self._history, self._costs, self._whole_runs
        if self._seconds < 2 * costs.whole_run + costs.confirmation + costs.of_checks(1):
            return None
        request = runs.for_suspect()
        leader, rivals = history.leader, history.rivals
        is_settled = leader is None or leader.key in (history.original_id, *rivals.compared)
        if not history.objective.is_timed:
            is_settled = next_simpler(history, 1) is None
        if request is None and is_settled:
            request = runs.for_leader() or runs.for_near_miss()
        return Proposal(request, self._seconds) if request else None

    def _is_short(self, for_proofs: float) -> bool:
        """One proof is likely all that there is time for, so it is put off for as long as it can be."""
        costs = self._costs
        return self._seconds < 1.5 * costs.confirmation + costs.of_checks(1) + costs.comparison

    def _unconfirmed(self) -> list[Measurement]:
        return pending.unconfirmed(self._history, only_winners=True)

    def _unchecked(self) -> list[Measurement]:
        return pending.unchecked(self._history, only_winners=True)

    def _prove_leader(self) -> Proposal | None:
        """With no time for a screened leader to fail, the fastest that has made a whole pass is proven instead."""
        costs, leader = self._costs, self._history.leader
        is_too_late = self._seconds < costs.whole_run + costs.confirmation + costs.of_checks(1)
        safe = self._unscreened_leader() if leader and leader.is_screened and is_too_late else None
        if safe and not safe.confirmed:
            return self._confirm([safe], self._seconds)
        return super()._prove_leader()

    def _unscreened_leader(self) -> Measurement | None:
        history = self._history.without_screened()
        return history.candidate if history.objective.is_timed else history.leader

    def _confirm(self, variants: Sequence[Measurement], seconds: float) -> Proposal | None:
        """One at a time. A step that ran out of time would be lost, so it may take what was kept for later ones."""
        if not variants:
            return None
        if variants[0].is_screened:
            costs = self._costs
            # Once one is proven, a faster one is of use only if there is time to prove that too.
            needed = costs.whole_run if self._history.candidate else costs.whole_run + costs.confirmation + costs.check
            has_time = self._seconds > _AT_LEAST * needed
            return Proposal(self._whole_runs.for_variant(variants[0]), self._seconds) if has_time else None
        if self._seconds < _AT_LEAST * self._costs.confirmation:
            return None
        return super()._confirm(variants[:1], self._seconds)

    def _check_winners(self) -> Proposal | None:
        variants = self._unchecked()
        if not variants or not self._has_time_to_check():
            return None
        return Proposal(check_request(self._history, variants[: max(self._affordable_checks(2), 1)]), self._seconds)

    def _other_winner(self) -> Proposal | None:
        costs = self._costs
        has_time = self._seconds > costs.whole_run + costs.confirmation + costs.of_checks(1)
        request = self._whole_runs.for_other_winner() if has_time else None
        return Proposal(request, self._seconds) if request else None

    def _use_spare(self) -> Proposal | None:
        history, costs = self._history, self._costs
        waiting = {variant.key: variant.variant for variant in self._whole_runs.for_spare_time()}
        if waiting and self._spare > costs.whole_run:
            count = max(int(min(self._spare, _SPARE_BATCH) / costs.whole_run), 1)
            return Proposal(MeasureRequest(variants=tuple(waiting.values())[:count], give_up=True), self._seconds)
        ranges = history.latest[history.original_id].ranges
        is_from_part = ranges is not None and ranges.share < 1 and not ranges.ran_out
        if ranges is None or (is_from_part and self._spare > 1.5 * ranges.cost / ranges.share):
            return Proposal(RangeRequest(on_part=ranges is None), self._seconds)
        unchecked = [variant for variant in pending.unchecked(history) if variant.confirmed]
        if not history.objective.is_timed and self._spare > costs.of_checks(1):
            unchecked += pending.unchecked_over_budget(history)
        if unchecked and self._has_time_to_check():
            return Proposal(check_request(history, unchecked[:1]), self._seconds)
        if self._spare > costs.confirmation + costs.of_checks(1):
            others = [variant for variant in pending.unconfirmed(history) if variant.key != history.original_id]
            return self._confirm(others, self._seconds)
        return None
