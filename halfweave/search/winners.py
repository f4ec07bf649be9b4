"""The requests that make a search's winners fit to report: fresh timings, other inputs, and the sites' ranges."""

from collections.abc import Sequence

from ..measurement import Measurement
from ..requests import Checked, Proposal, Request, Timed, Traced
from .costs import LARGEST_BATCH, Costs
from .history import History

_RUNNERS_UP = 4
_SHARE_FOR_RANGES = 0.2  # of the ceiling, at most


def first_checks(history: History) -> Request | None:
    """The original meets the inputs that the user wrote down at once, so that a mistake in them costs no search."""
    original = history.latest[history.original_id]
    for number, case in enumerate(history.outline.cases):
        if case.named and not original.check_on(case.fingerprint):
            return Checked(variants=(original.variant,), case=number)
    return None


def checkpoint(history: History) -> Request | None:
    best = history.best
    if best is None or best.key == history.original_id:
        return None
    others = [one for one in history.working if one.key != history.original_id]
    if not any(one.confirmed for one in others):
        return _confirmation(history, [best])
    if best in history.unchecked and not any(history.validated(one) is not None for one in others):
        return checked(history, [best])
    return None


def closing(history: History, costs: Costs, seconds: float) -> Proposal | None:
    """Timings first, since they decide who the winners are. Short of time, the best's checks come before all."""
    waiting, unchecked = _waiting(history), history.unchecked
    for_checks = min(costs.checking(len(unchecked)), seconds / 2)
    urgent = history.best in unchecked and seconds < 2 * (for_checks + costs.confirmation * len(waiting))
    if waiting and not urgent and seconds - for_checks > 1.5 * costs.look:
        count = int(min((seconds - for_checks) / costs.confirmation, LARGEST_BATCH)) or 1
        return Proposal(_confirmation(history, waiting[:count]), seconds - for_checks)
    if unchecked and seconds > 2 * costs.check / len(history.outline.cases):
        failing = any(history.validated(one) is False for one in history.working)
        # Those right behind the best may yet take its place.
        behind = history.eligible[: costs.batch if failing else _RUNNERS_UP * urgent]
        members = {one.key: one for one in [*unchecked, *behind] if history.validated(one) is None}
        count = max(int(min((seconds - costs.checking(0)) / max(costs.check, 1e-3), len(members))), 1)
        return Proposal(checked(history, list(members.values())[:count]), seconds)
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


def checked(history: History, members: Sequence[Measurement]) -> Checked:
    """On the next inputs that the first of them has not met."""
    number, case = next(
        (number, case) for number, case in enumerate(history.outline.cases) if not members[0].check_on(case.fingerprint)
    )
    return Checked(variants=tuple(one.variant for one in members if not one.check_on(case.fingerprint)), case=number)
