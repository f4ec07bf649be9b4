"""What every strategy has in common: the original first, and winners that are timed and checked again at the end."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice

from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.problem.summary import Setup
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.requests import ALONE, Peers, Proposal, Timed
from halfweave.results.singles import singles

from .costs import Costs, reserve_for_end
from .exact import exact_trials
from .winners import checked, checkpoint, closing, first_checks

# Shares of the ceiling:
_FOR_FIRST_CHECKS, _FOR_SETTINGS = 0.5, 0.3  # at most
_CHECKPOINT = 0.6  # is left when the best so far is first confirmed and checked

_SMALLEST_SHARE = 4  # variants for one of several workers; fewer are not worth a build


class Strategy(ABC):
    """The history is the only state. A strategy may cache what it derives from it, and nothing else."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def explore(self, space: Space, history: History, count: int, seed: int) -> Sequence[Variant] | None:
        """Variants of the space that are not in the history, the most wanted first, or None if it wants no more.

        The first `count` are measured.
        """

    def propose(self, space: Space, history: History, seconds_left: float, seed: int, peers: Peers = ALONE) -> Proposal:
        taken, workers = peers.taken, peers.number + 1
        if space.original not in history:
            return Proposal(None if taken else Timed(variants=(space.original,), confirm=True))
        costs, ceiling = Costs.of(history), history.summary.search.ceiling
        for_checks = seconds_left - (1 - _FOR_FIRST_CHECKS) * ceiling if ceiling < math.inf else ceiling
        if for_checks > 0 and history.original_id not in taken and (early := first_checks(history)):
            return Proposal(early, for_checks)
        reserve = reserve_for_end(history, costs, ceiling)
        count = int(min((seconds_left - reserve) / (1.3 * costs.look), costs.batch))
        # Ending a batch that is a little late would lose it, and the runner too.
        spare = seconds_left - 0.7 * reserve
        # This leaves an answer whatever happens later, and tells what the end will cost.
        is_due = count > 0 and seconds_left < _CHECKPOINT * ceiling
        if is_due and not taken and (early := checkpoint(history)):
            return Proposal(early, spare)
        if count > 0 and (lessons := [one for one in self.checks_wanted(history) if one.key not in taken]):
            return Proposal(checked(history, lessons[: costs.batch]), spare)
        # Once the leaders are being timed against each other, that is finished first.
        is_ending = history.rivals.current in history.eligible_ids and not taken
        if is_ending and seconds_left > 0 and (last := closing(history, self.additions, costs, seconds_left)):
            return last
        wanted = self._wanted(space, history, costs, max(count * workers, max(count, 1) + len(taken)), seed)
        if count > 0 and (free := [variant for variant in wanted if variant.key not in taken]):
            sound = (variant for variant in history.front if history.worst_error(variant) is not None)
            front = tuple((history.loss(one), one.gain) for one in sound if history.validated(one) is not False)
            share = min(max(math.ceil(len(wanted) / workers), _SMALLEST_SHARE), count)
            return Proposal(Timed(variants=tuple(free[:share]), front=front), spare)
        if taken:
            return Proposal()  # their results may change who the winners are
        last = closing(history, self.additions, costs, seconds_left) if seconds_left > 0 else None
        return last or Proposal(stopped="time" if wanted else "exhausted" if _whole(space, history) else "converged")

    def additions(self, history: History, leader: Measurement) -> Iterable[Variant]:
        """The leader with one more extra, whose gain may be too small to show but in the same rounds."""
        return ()

    def checks_wanted(self, history: History) -> Sequence[Measurement]:
        """Variants whose errors on the other inputs would help it to explore."""
        return ()

    def _wanted(self, space: Space, history: History, costs: Costs, count: int, seed: int) -> Sequence[Variant]:
        tried = sum(variant in history for variant in self._tuned_originals)
        if tried * costs.look < _FOR_SETTINGS * history.summary.search.ceiling and (
            settings := unmeasured(self._tuned_originals, space, history, count)
        ):
            return settings
        return (
            unmeasured(exact_trials(history, on_leaders=False), space, history, count)
            or self.explore(space, history, count, seed)
            or unmeasured(chain(exact_trials(history, on_leaders=True), singles(space)), space, history, count)
        )

    @cached_property
    def _tuned_originals(self) -> list[Variant]:
        """In no order, so that those that there is time for are a fair sample."""
        summary = self.setup.summary
        variants = summary.space.tuned_originals
        return random.Random(summary.search.seed).sample(variants, len(variants))


def unmeasured(variants: Iterable[Variant], space: Space, history: History, count: int) -> list[Variant]:
    found: dict[str, Variant] = {}
    for variant in variants:
        if variant not in history and space.allows(variant):
            found[variant.key] = variant
            if len(found) == count:
                break
    return list(found.values())


def _whole(space: Space, history: History) -> bool:
    return all(variant in history for variant in islice(space.variants(), len(history.latest) + 1))
