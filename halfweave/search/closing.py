"""The end of a search: its winners are simplified, timed afresh and checked, and the sites' ranges are found."""

from collections.abc import Sequence

from halfweave.results import pending
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.requests import CheckRequest, CompareRequest, MeasureRequest, Proposal, RangeRequest
from halfweave.results.simpler import count_changes
from halfweave.results.simplest_smallest import next_simpler
from halfweave.results.simplifying import Additions, next_step, second_chance
from halfweave.results.single_sites import single_sites_among

from .costs import LARGEST_BATCH, Costs
from .proofs import check_request, confirmation_request, first_proof

_SHARE_FOR_RANGES = 0.2  # of the search's time, at most
_TOO_MANY_CHANGES = 50


class Closing:
    """Picks the next of those steps, for one history and the seconds that are left."""

    def __init__(self, history: History, costs: Costs, seconds: float, additions: Additions) -> None:
        self._history = history
        self._costs = costs
        self._seconds = seconds
        self._additions = additions

    def next_proposal(self) -> Proposal | None:
        """Timings come first, since they decide who the winners are. None if all is done, or the time is up."""
        if self._seconds <= 0:
            return None
        return self._time() or self._check_winners() or self._profile_ranges() or self._check_single_sites()

    def _time(self) -> Proposal | None:
        """Short of time, a first proof comes before all else, and the leader's before the rest of the front."""
        waiting = self._waiting_for_confirmation()
        for_checks = self._reserve_for_checks()
        is_short = self._is_short(for_checks + self._costs.confirmation * len(waiting))
        if is_short and self._history.candidate and (proposal := self._prove_leader()):
            return proposal
        if proposal := self._simplify():
            return proposal
        if is_short and (proposal := self._prove_leader()):
            return proposal
        return self._confirm(waiting, self._seconds - for_checks)

    def _is_short(self, for_proofs: float) -> bool:
        return self._seconds < 2 * for_proofs

    def _unconfirmed(self) -> list[Measurement]:
        return pending.unconfirmed(self._history)

    def _unchecked(self) -> list[Measurement]:
        return pending.unchecked(self._history)

    def _reserve_for_checks(self) -> float:
        unchecked = self._unchecked()
        seconds = min(self._costs.of_checks(len(unchecked)), self._seconds / 2)
        # Those that were timed afresh lack nothing else, so further timings never take the time for their checks.
        if confirmed := sum(variant.confirmed for variant in unchecked):
            return max(seconds, self._costs.of_checks(confirmed))
        return seconds

    def _waiting_for_confirmation(self) -> list[Measurement]:
        """The most important first."""
        history = self._history
        tuned = history.tuned_original
        if tuned is None:
            return self._unconfirmed()
        if not tuned.confirmed:
            return [tuned]  # the others are timed against it, so it has to be settled
        unconfirmed = {variant.key for variant in self._unconfirmed()}
        return [
            variant
            for variant in history.reported
            if variant.key in unconfirmed
            or (variant.confirmed and variant.key != history.original_id and variant.tuned_original != tuned.key)
        ]

    def _prove_leader(self) -> Proposal | None:
        history, leader = self._history, self._history.leader
        if self._has_time_to_check() and (request := first_proof(history)):
            return Proposal(request, self._seconds)
        if leader is None or leader.key == history.original_id:
            return None
        if leader in self._unconfirmed():
            return self._confirm([leader], self._seconds - min(self._costs.of_checks(1), self._seconds / 2))
        if self._has_time_to_check() and leader in self._unchecked():
            return Proposal(check_request(history, [leader]), self._seconds)
        return None

    def _confirm(self, variants: Sequence[Measurement], seconds: float) -> Proposal | None:
        if not variants or seconds <= 1.5 * self._costs.first_timing:
            return None
        count = max(int(min(seconds / self._costs.confirmation, LARGEST_BATCH)), 1)
        return Proposal(confirmation_request(self._history, variants[:count]), seconds)

    def _simplify(self) -> Proposal | None:
        history, costs, leader = self._history, self._costs, self._history.leader
        may_fail = any(case.named for case in history.summary.cases) or history.failed_elsewhere
        # All that is timed against a rival is lost if that fails on other inputs.
        if may_fail and leader in self._unchecked() and history.rivals.current not in history.eligible_ids:
            return self._check_winners()
        # It leaves the time to prove what it finds.
        seconds = self._seconds - (1.5 * costs.confirmation + costs.of_checks(1))
        # With this many changes it would never end, so it only gets what the rest of the front and the ranges leave.
        changes = sum(count_changes(history.summary.space, leader)) if leader else 0
        if changes >= _TOO_MANY_CHANGES and changes * costs.comparison > seconds:
            if self._waiting_for_confirmation() or self._unchecked():
                return None
            seconds -= costs.range_profile
        count = int(min(seconds / costs.comparison, LARGEST_BATCH))
        if count <= 0:
            return None
        request: MeasureRequest | CompareRequest | None
        if history.objective.is_timed:
            request = next_step(history, self._additions, count) or second_chance(history, count)
        else:
            request = next_simpler(history, count)
        if isinstance(request, MeasureRequest):
            request = request.model_copy(update={"screen": True})
        return Proposal(request, seconds) if request else None

    def _check_winners(self) -> Proposal | None:
        history = self._history
        variants = self._unchecked()
        # Once one has failed, those behind the leader may yet take its place.
        if variants and history.failed_elsewhere:
            variants += filter(history.lacks_checks, history.eligible[: self._costs.batch_size])
        variants += pending.unchecked_over_budget(history)
        variants = list({variant.key: variant for variant in variants}.values())
        if not variants or not self._has_time_to_check():
            return None
        count = max(self._affordable_checks(len(variants)), 1)
        return Proposal(check_request(history, variants[:count]), self._seconds)

    def _profile_ranges(self) -> Proposal | None:
        history = self._history
        if history.latest[history.original_id].ranges is not None:
            return None
        return Proposal(RangeRequest(), min(self._seconds, _SHARE_FOR_RANGES * history.summary.time_limit))

    def _check_single_sites(self) -> Proposal | None:
        """Users read from these whether a site can be narrow, and inputs that they wrote down can change that."""
        history = self._history
        count = self._affordable_checks(LARGEST_BATCH)
        if count <= 0:
            return None
        single_sites = single_sites_among(history.summary.space, history.successful).values()
        for number, case in enumerate(history.summary.cases):
            unchecked = {
                measurement.key: measurement.variant
                for measurement in single_sites
                if case.named and history.within_budget(measurement) and not measurement.check_on(case.fingerprint)
            }
            if unchecked:
                return Proposal(CheckRequest(variants=tuple(unchecked.values())[:count], case=number), self._seconds)
        return None

    def _has_time_to_check(self) -> bool:
        """For one variant and the original, on one set of inputs."""
        return self._seconds > 2 * self._costs.check / max(len(self._history.summary.cases), 1)

    def _affordable_checks(self, most: int) -> int:
        return int(min((self._seconds - self._costs.of_checks(0)) / max(self._costs.check, 1e-3), most))
