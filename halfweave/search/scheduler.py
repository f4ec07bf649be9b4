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
from halfweave.results.history import History
from halfweave.results.requests import ALONE, WAIT, MeasureRequest, Peers, Proposal, Request, Stopped
from halfweave.results.single_sites import single_site_variants

from .closing import Closing
from .costs import Costs, reserve_for_end
from .heuristics import on_disagreement
from .proofs import check_request, checkpoint, first_checks
from .samplers.sampler import Sampler, unmeasured

# Shares of the search's time:
_FOR_FIRST_CHECKS = 0.5  # at most
_FOR_TUNED_ORIGINALS = 0.3  # at most
_LEFT_AT_CHECKPOINT = 0.6  # when the best so far is first confirmed and checked

_TIMING_MARGIN = 1.3  # a batch is sized as if its variants took this much longer than the earlier ones
_UNTOUCHED_RESERVE = 0.7  # the share of the time for the end that even a late batch has to leave
_SMALLEST_SHARE = 4  # variants for one of several workers; fewer are not worth a build


class Scheduler:
    """Picks a search's next request. It has no state of its own, so any worker can go on from the history."""

    def __init__(self, setup: Setup, sampler: Sampler) -> None:
        self._sampler = sampler
        self._space = setup.summary.space
        self._time_limit = setup.summary.search.time_limit
        self._seed = setup.summary.search.seed

    def propose(self, history: History, seconds_left: float, peers: Peers = ALONE) -> Proposal:
        """The next request, or why there is none.

        In order: the original, its checks on other inputs, a proof of the best so far, a comparison of leaders that
        has begun, new variants, and the closing steps.
        """
        if self._space.original not in history:
            return WAIT if peers.taken else Proposal(MeasureRequest(variants=(self._space.original,), confirm=True))
        if proposal := self._first_checks(history, seconds_left, peers):
            return proposal

        costs = Costs.of(history)
        reserve = reserve_for_end(history, costs, self._time_limit)
        count = int(min((seconds_left - reserve) / (_TIMING_MARGIN * costs.first_timing), costs.batch_size))
        # A batch may run into the reserve. Ending one that is a little late would lose it, and the runner too.
        seconds = seconds_left - _UNTOUCHED_RESERVE * reserve
        if count > 0 and (request := self._proof_on_the_way(history, costs, seconds_left, peers)):
            return Proposal(request, seconds)

        closing = Closing(history, costs, seconds_left, self._sampler.additions)
        # Once the leaders are being timed against each other, that is finished first.
        is_closing = history.rivals.current in history.eligible_ids and not peers.taken
        if is_closing and (proposal := closing.next_proposal()):
            return proposal

        # Enough for every worker, and for this one even if the others have taken the first of them.
        for_all = max(count * peers.workers, max(count, 1) + len(peers.taken))
        wanted = self._wanted(history, costs, for_all)
        if count > 0 and (batch := _own_share(wanted, count, peers)):
            return Proposal(MeasureRequest(variants=batch, front=_front_to_beat(history)), seconds)
        if peers.taken:
            return WAIT  # their results may change who the winners are
        return closing.next_proposal() or Proposal(stopped=self._why_stopped(history, wanted))

    def _first_checks(self, history: History, seconds_left: float, peers: Peers) -> Proposal | None:
        seconds = math.inf
        if self._time_limit < math.inf:
            seconds = seconds_left - (1 - _FOR_FIRST_CHECKS) * self._time_limit
        if seconds <= 0 or history.original_id in peers.taken:
            return None
        request = first_checks(history)
        return Proposal(request, seconds) if request else None

    def _proof_on_the_way(self, history: History, costs: Costs, seconds_left: float, peers: Peers) -> Request | None:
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
        if wanted:
            return "time"
        # If the space is larger than the history, a new variant is among this many.
        variants = islice(self._space.variants(), len(history.latest) + 1)
        return "exhausted" if all(variant in history for variant in variants) else "converged"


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
