"""What every strategy has in common: the original first, and winners that are timed and checked again at the end."""

import math
import random
import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ..measure.timing import CONFIRMATION, FEWEST_PAIRS
from ..measurement import Measurement
from ..outline import Setup
from ..requests import Checked, Request, Timed, Traced
from ..space import Space, Variant
from .history import History, Stopped
from .singles import singles

_RESTART_SECONDS = 1.5  # of a runner, after a variant that hangs or crashes
_BUILD_SECONDS = 0.1  # a guess, until there is a measured one
# A batch shares one build. It is also what an interruption loses, and how long a model goes without news.
_BATCH_SECONDS, _SMALLEST_BATCH, _LARGEST_BATCH = 4.0, 4, 32
_CHECKS_TO_SET_UP = 5  # making other inputs and their reference takes about as long as this many checks
_SHARE_FOR_SETTINGS, _SHARE_FOR_RANGES = 0.3, 0.2  # of the ceiling, at most
_CHECKPOINT = 0.6  # of the ceiling are left when the best so far is first confirmed and checked


class Proposal(NamedTuple):
    request: Request | None = None
    seconds: float = math.inf  # the runner shortens its timing to fit, and gives up beyond it
    stopped: Stopped | None = None  # why there is no request


class Costs(NamedTuple):
    """Working time, for one variant."""

    look: float
    confirmation: float
    check: float  # on all other inputs
    trace: float

    @classmethod
    def of(cls, history: History) -> "Costs":
        original = history.latest[history.original_id]
        others = [one for one in history.working if one is not original]
        looks, confirmations = ([one.cost for one in others if one.confirmed == kind] for kind in (False, True))
        one_pass = original.seconds or 0
        look = statistics.median(looks[-100:] or [_BUILD_SECONDS + 2 * FEWEST_PAIRS * one_pass])
        guess = CONFIRMATION.seconds + look * CONFIRMATION.fewest / FEWEST_PAIRS
        checks = [
            [check.cost for one in history.working if (check := one.check_on(case.fingerprint))]
            for case in history.outline.cases
        ]
        return cls(
            look=look,
            confirmation=statistics.median(confirmations or [guess]),
            check=sum(statistics.median(costs or [look]) for costs in checks),
            trace=0 if original.ranges else 5 * look,
        )

    def checking(self, count: int) -> float:
        return self.check * (count + _CHECKS_TO_SET_UP)

    @property
    def batch(self) -> int:
        return min(max(int(_BATCH_SECONDS / max(self.look, 1e-3)), _SMALLEST_BATCH), _LARGEST_BATCH)


class Strategy(ABC):
    """The history is the only state. A strategy may cache what it derives from it, and nothing else."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def explore(self, space: Space, history: History, count: int, seed: int) -> Sequence[Variant] | None:
        """Variants of the space that are not in the history, the most wanted first, or None if it wants no more.

        The first `count` are measured.
        """

    def propose(self, space: Space, history: History, seconds_left: float, seed: int) -> Proposal:
        if space.original not in history:
            return Proposal(Timed(variants=(space.original,), confirm=True))
        costs, ceiling = Costs.of(history), history.outline.search.ceiling
        if (early := _first_checks(history)) and not seconds_left <= 0.5 * ceiling < math.inf:
            return Proposal(early, seconds_left - 0.5 * ceiling if ceiling < math.inf else ceiling)
        reserve = _reserve(history, costs, ceiling)
        count = int(min((seconds_left - reserve) / (1.3 * costs.look), costs.batch))
        # Ending a batch that is a little late would lose it, and the runner too.
        spare = seconds_left - 0.7 * reserve
        # This leaves an answer whatever happens later, and tells what the end will cost.
        if count > 0 and seconds_left < _CHECKPOINT * ceiling and (early := _checkpoint(history)):
            return Proposal(early, spare)
        if count > 0 and (lessons := self.checks_wanted(history)):
            return Proposal(_checked(history, lessons[: costs.batch]), spare)
        wanted = self._wanted(space, history, costs, max(count, 1), seed)
        if wanted and count > 0:
            front = tuple((history.loss(one), one.gain) for one in history.front if history.validated(one) is not False)
            return Proposal(Timed(variants=tuple(wanted[:count]), front=front), spare)
        closing = _closing(history, costs, seconds_left) if seconds_left > 0 else None
        return closing or Proposal(stopped="time" if wanted else "exhausted" if _whole(space, history) else "converged")

    def checks_wanted(self, history: History) -> Sequence[Measurement]:
        """Variants whose errors on the other inputs would help it to explore."""
        return ()

    def _wanted(self, space: Space, history: History, costs: Costs, count: int, seed: int) -> Sequence[Variant]:
        tried = sum(variant in history for variant in self._tuned_originals)
        if tried * costs.look < _SHARE_FOR_SETTINGS * history.outline.search.ceiling and (
            settings := unmeasured(self._tuned_originals, space, history, count)
        ):
            return settings
        return self.explore(space, history, count, seed) or unmeasured(self.singles, space, history, count)

    @cached_property
    def singles(self) -> list[Variant]:
        return [variant for _, _, variant in singles(self.setup.outline.space)]

    @cached_property
    def _tuned_originals(self) -> list[Variant]:
        """In no order, so that those that there is time for are a fair sample."""
        outline = self.setup.outline
        variants = outline.space.tuned_originals
        return random.Random(outline.search.seed).sample(variants, len(variants))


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


def _reserve(history: History, costs: Costs, ceiling: float) -> float:
    """Confirming flattered variants lets others onto the front, and they need their turn too."""
    if ceiling == math.inf:
        return 0
    contenders = len(history.unconfirmed) + len(history.runners_up)
    ending = costs.confirmation * (contenders + 4) + costs.checking(len(history.unchecked) + 4) + costs.trace
    return min(min(_RESTART_SECONDS, 0.1 * ceiling) + ending, 0.5 * ceiling)


def _first_checks(history: History) -> Request | None:
    """The original meets the inputs that the user wrote down at once, so that a mistake in them costs no search."""
    original = history.latest[history.original_id]
    for number, case in enumerate(history.outline.cases):
        if case.named and not original.check_on(case.fingerprint):
            return Checked(variants=(original.variant,), case=number)
    return None


def _checkpoint(history: History) -> Request | None:
    best = history.best
    if best is None or best.key == history.original_id:
        return None
    others = [one for one in history.working if one.key != history.original_id]
    if not any(one.confirmed for one in others):
        return _confirmation(history, [best])
    if best in history.unchecked and not any(history.validated(one) is not None for one in others):
        return _checked(history, [best])
    return None


def _closing(history: History, costs: Costs, seconds: float) -> Proposal | None:
    """Timings first, since they decide who the winners are. Short of time, the best's checks come before all."""
    waiting, unchecked = _waiting(history), history.unchecked
    for_checks = min(costs.checking(len(unchecked)), seconds / 2)
    urgent = history.best in unchecked and seconds < 2 * (for_checks + costs.confirmation * len(waiting))
    if waiting and not urgent and seconds - for_checks > 1.5 * costs.look:
        count = int(min((seconds - for_checks) / costs.confirmation, _LARGEST_BATCH)) or 1
        return Proposal(_confirmation(history, waiting[:count]), seconds - for_checks)
    if unchecked and seconds > 2 * costs.check / len(history.outline.cases):
        failing = any(history.validated(one) is False for one in history.working)
        # Those right behind the best may yet take its place.
        behind = history.eligible[: costs.batch if failing else _SMALLEST_BATCH * urgent]
        members = {one.key: one for one in [*unchecked, *behind] if history.validated(one) is None}
        count = max(int(min(seconds / max(costs.check, 1e-3) - _CHECKS_TO_SET_UP, len(members))), 1)
        return Proposal(_checked(history, list(members.values())[:count]), seconds)
    if history.latest[history.original_id].ranges is None:
        return Proposal(Traced(), min(seconds, _SHARE_FOR_RANGES * history.outline.search.ceiling))
    return None


def _waiting(history: History) -> list[Measurement]:
    """For a confirmation, the most important first."""
    tuned = history.tuned_original
    if tuned is None:
        return history.unconfirmed
    if not tuned.confirmed:
        return [tuned]  # the others are timed against it, so it has to be settled
    others = (one for one in history.reported if one.key != history.original_id)
    return [one for one in others if one.status == "ok" and one.tuned_original != tuned.key]


def _confirmation(history: History, members: Sequence[Measurement]) -> Timed:
    tuned = history.tuned_original
    return Timed(variants=tuple(one.variant for one in members), confirm=True, tuned_original=tuned and tuned.variant)


def _checked(history: History, members: Sequence[Measurement]) -> Checked:
    """On the next inputs that the first of them has not met."""
    number, case = next(
        (number, case) for number, case in enumerate(history.outline.cases) if not members[0].check_on(case.fingerprint)
    )
    return Checked(variants=tuple(one.variant for one in members if not one.check_on(case.fingerprint)), case=number)
