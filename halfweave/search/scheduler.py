"""The scheduler, which decides what a search spends its time on, whatever the strategy.

The original comes first. Then the sampler's variants are measured in batches, which several workers can share. Enough
time is kept back to prove the winners at the end.
"""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

from halfweave.core.variants import Variant
from halfweave.problem.summary import Setup
from halfweave.results import pending
from halfweave.results.expectations import Expectations
from halfweave.results.history import History
from halfweave.results.requests import (
    ALONE,
    WAIT,
    FitRequest,
    MeasureRequest,
    Peers,
    Proposal,
    RangeRequest,
    Request,
    Stopped,
)
from halfweave.results.single_sites import single_site_variants

from .closing import Closing
from .costs import Costs, reserve_for_end, seconds_to_fit
from .heuristics import on_disagreement
from .long_closing import LongClosing
from .proofs import check_request, checkpoint, confirmation_request, first_checks
from .samplers.sampler import Sampler, unmeasured
from .whole_runs import WholeRuns

# Shares of the search's time:
_FOR_FIRST_CHECKS = 0.5  # at most
_FOR_RANGES = 0.2  # at most
_FOR_TUNED_ORIGINALS = 0.3  # at most
_LEFT_AT_CHECKPOINT = 0.6  # when the best so far is first confirmed and checked

_TIMING_MARGIN = 1.3  # a batch is sized as if its variants took this much longer than the earlier ones
_UNTOUCHED_RESERVE = 0.7  # the share of the time for the end that even a late batch has to leave
_SMALLEST_SHARE = 4  # variants for one of several workers; fewer are not worth a build
_BUILD_FOR_RANGES = 4  # seconds, generously: running out of them would cost a new runner too
_SCREENED_BEFORE_WHOLE_RUN = 24
# By default, what no winner needs is measured on long passes only until the search has taken this many seconds.
_SPARE_UNTIL = 40


class Scheduler:
    """Picks a search's next request. It has no state of its own, so any worker can go on from the history."""

    def __init__(self, setup: Setup, sampler: Sampler) -> None:
        self._sampler = sampler
        self._space = setup.summary.space
        self._time_limit = setup.summary.time_limit
        self._is_long = setup.summary.has_long_pass
        self._has_own_limit = setup.summary.search.seconds is not None or self._time_limit == math.inf
        self._seed = setup.summary.search.seed

    def propose(self, history: History, seconds_left: float, peers: Peers = ALONE) -> Proposal:
        """The next request, or why there is none.

        In order: the original, its checks on other inputs, its ranges, a proof of the best so far, a comparison of
        leaders that has begun, new variants, and the closing steps.
        """
        if self._space.original not in history:
            return WAIT if peers.taken else Proposal(MeasureRequest(variants=(self._space.original,), confirm=True))
        if proposal := self._first_checks(history, seconds_left, peers):
            return proposal

        expectations = Expectations(history)
        history, costs = expectations.history, Costs.of(history)
        if proposal := self._first_ranges(history, costs, seconds_left, peers):
            return proposal
        reserve = reserve_for_end(history, costs, self._time_limit)
        if proposal := self._fit(history, seconds_left, reserve, peers):
            return proposal
        count = _fitting(costs, seconds_left - reserve)
        if count <= 0 and not peers.taken and (request := self._step_beyond_earlier_search(expectations, costs)):
            return Proposal(request)
        # A batch may run into the reserve. Ending one that is a little late would lose it, and the runner too.
        seconds = seconds_left - _UNTOUCHED_RESERVE * reserve
        if count > 0 and (request := self._proof_on_the_way(expectations, costs, seconds_left, peers)):
            return Proposal(request, seconds)

        closing = self._closing(expectations, costs, seconds_left)
        # Once the leaders are being timed against each other, that is finished first.
        is_closing = history.rivals.current in history.eligible_ids and not peers.taken
        if is_closing and (proposal := closing.next_proposal()):
            return proposal

        # Enough for every worker, and for this one even if the others have taken the first of them.
        for_all = max(count * peers.workers, max(count, 1) + len(peers.taken))
        wanted = self._wanted(history, costs, for_all)
        if count > 0 and (batch := _own_share(wanted, count, peers)):
            return Proposal(_first_timings(history, batch), seconds)
        if peers.taken:
            return WAIT  # their results may change who the winners are
        if proposal := closing.next_proposal():
            return proposal
        # The end has taken less than was kept for it. Half of the rest is kept again, for what this batch brings.
        if wanted and seconds_left > _TIMING_MARGIN * costs.first_timing:
            batch = tuple(self._wanted(history, costs, count := max(_fitting(costs, seconds_left / 2), 1)))[:count]
            return Proposal(_first_timings(history, batch or wanted[:1]), seconds_left)
        return Proposal(stopped=self._why_stopped(history, wanted))

    def _closing(self, expectations: Expectations, costs: Costs, seconds_left: float) -> Closing:
        if not self._is_long:
            return Closing(expectations.history, costs, seconds_left, self._sampler.additions)
        spare = seconds_left if self._has_own_limit else _SPARE_UNTIL - (self._time_limit - seconds_left)
        return LongClosing(expectations, costs, seconds_left, self._sampler.additions, spare)

    def _first_ranges(self, history: History, costs: Costs, seconds_left: float, peers: Peers) -> Proposal | None:
        """A sampler that skips what overflows needs them first. If they would take long, they wait for the end."""
        seconds = min(_FOR_RANGES * self._time_limit, seconds_left)
        is_first = len(history.latest) == 1 and history.latest[history.original_id].ranges is None
        if (
            is_first
            and self._sampler.uses_ranges
            and seconds > 2 * costs.range_profile + _BUILD_FOR_RANGES
            and not peers.taken
        ):
            return Proposal(RangeRequest(on_part=True), seconds)
        return None

    def _fit(self, history: History, seconds_left: float, reserve: float, peers: Peers) -> Proposal | None:
        """Sampling has to wait for the ranges of the space's own fitted formats. Further ones need spare time."""
        space, is_taken = self._space, history.original_id in peers.taken
        if space.fit or seconds_left <= 0:
            return None
        if space.needs_fit(space.sites_with_fitted_choices):
            return WAIT if is_taken else Proposal(FitRequest(), seconds_left)
        if is_taken or seconds_left - reserve < 2 * seconds_to_fit(history.summary):
            return None
        if space.needs_fit(self._sampler.sites_to_fit(history)):
            return Proposal(FitRequest(), seconds_left - _UNTOUCHED_RESERVE * reserve)
        return None

    def _step_beyond_earlier_search(self, expectations: Expectations, costs: Costs) -> Request | None:
        """A search that goes on from another gets further, even if starting has taken all of its time."""
        history = expectations.history
        others = [variant for key, variant in history.latest.items() if key != history.original_id]
        if not all(variant.reused for variant in others or history.latest.values()):
            return None
        if wanted := self._wanted(history, costs, _SMALLEST_SHARE):
            return _first_timings(history, wanted[:_SMALLEST_SHARE])
        leader = history.leader
        if leader is None or leader.key == history.original_id:
            return None
        if leader.is_screened:
            return WholeRuns(expectations).for_variant(leader)
        # A later search keeps checks, and times the winners again, so that comes last.
        if history.lacks_checks(leader):
            return check_request(history, [leader])
        return None if any(variant.confirmed for variant in others) else confirmation_request(history, [leader])

    def _first_checks(self, history: History, seconds_left: float, peers: Peers) -> Proposal | None:
        seconds = math.inf
        if self._time_limit < math.inf:
            seconds = seconds_left - (1 - _FOR_FIRST_CHECKS) * self._time_limit
        if seconds <= 0 or history.original_id in peers.taken:
            return None
        request = first_checks(history)
        return Proposal(request, seconds) if request else None

    def _proof_on_the_way(
        self, expectations: Expectations, costs: Costs, seconds_left: float, peers: Peers
    ) -> Request | None:
        history = expectations.history
        if self._is_long:
            return None if peers.taken else _whole_run_on_the_way(expectations)
        # A checkpoint leaves an answer whatever happens later, and tells what the end will cost.
        is_due = seconds_left < _LEFT_AT_CHECKPOINT * self._time_limit and not peers.taken
        if is_due and (request := checkpoint(history)):
            return request
        to_check = [variant for variant in self._sampler.checks_wanted(history) if variant.key not in peers.taken]
        return check_request(history, to_check[: costs.batch_size]) if to_check else None

    def _wanted(self, history: History, costs: Costs, count: int) -> Sequence[Variant]:
        """The sampler's variants, and before and after them those that the results of every strategy need."""
        tried = sum(variant in history for variant in self._tuned_originals)
        has_time = tried * costs.first_timing < _FOR_TUNED_ORIGINALS * self._time_limit
        if has_time and (wanted := unmeasured(self._tuned_originals, history, count)):
            return wanted
        if wanted := unmeasured(on_disagreement.first_trials(history), history, count):
            return wanted
        if sampled := self._sampler.sample(history, count):
            return sampled
        last = chain(on_disagreement.trials_on_leaders(history), single_site_variants(self._space))
        return unmeasured(last, history, count)

    @cached_property
    def _tuned_originals(self) -> list[Variant]:
        """Shuffled, so that those that there is time for are a fair sample."""
        variants = self._space.tuned_originals
        return random.Random(self._seed).sample(variants, len(variants))

    def _why_stopped(self, history: History, wanted: Sequence[Variant]) -> Stopped:
        if wanted or (self._is_long and _has_unproven_winner(history)):
            return "time"
        # If the space is larger than the history, a new variant is among this many.
        variants = islice(self._space.variants(), len(history.latest) + 1)
        return "exhausted" if all(variant in history for variant in variants) else "converged"


def _has_unproven_winner(history: History) -> bool:
    waiting = [*pending.unconfirmed(history, only_winners=True), *pending.unchecked(history, only_winners=True)]
    return any(variant.key != history.original_id for variant in waiting)


def _fitting(costs: Costs, seconds: float) -> int:
    return int(min(seconds / (_TIMING_MARGIN * costs.first_timing), costs.batch_size))


def _first_timings(history: History, variants: Sequence[Variant]) -> MeasureRequest:
    front = _front_to_beat(history)
    if history.summary.has_long_pass and history.leader:
        front += ((0, history.leader.gain),)  # a stretch takes long too, so only those near the leader get all rounds
    return MeasureRequest(variants=tuple(variants), screen=True, front=front)


def _whole_run_on_the_way(expectations: Expectations) -> Request | None:
    """An early whole pass shows what errors on parts are worth, while there is time to search with that in mind."""
    if len(expectations.history.latest) < _SCREENED_BEFORE_WHOLE_RUN:
        return None
    runs = WholeRuns(expectations)
    has_one_that_holds = any(
        expectations.history.gains_clearly(known) and not expectations.disappoints(known)
        for known in expectations.known
    )
    return runs.for_suspect() or (None if has_one_that_holds else runs.for_leader())


def _own_share(wanted: Sequence[Variant], count: int, peers: Peers) -> tuple[Variant, ...]:
    free = [variant for variant in wanted if variant.key not in peers.taken]
    share = max(math.ceil(len(wanted) / peers.workers), _SMALLEST_SHARE)
    return tuple(free[: min(share, count)])


def _front_to_beat(history: History) -> tuple[tuple[float, float], ...]:
    """The losses and speedups of the front, without the variants that have failed on other inputs."""
    return tuple(
        (history.loss(variant), variant.gain)
        for variant in history.front
        if history.worst_error(variant) is not None and history.validated(variant) is not False
    )
