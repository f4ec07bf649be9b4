"""The requests that prove a search's winners: fresh timings, simpler equals, other inputs, and the sites' ranges."""

from collections.abc import Sequence

from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.requests import Checked, Proposal, Request, Timed, Traced
from halfweave.results.rule import wants_another_timing
from halfweave.results.simpler import count_changes
from halfweave.results.simplifying import Additions, next_step
from halfweave.results.singles import singles_among

from .costs import LARGEST_BATCH, Costs

_SHARE_FOR_RANGES = 0.2  # of the ceiling, at most
_TOO_MANY_CHANGES = 50


def first_checks(history: History) -> Request | None:
    """The original meets the inputs that the user wrote down at once, so that a mistake in them costs no search."""
    original = history.latest[history.original_id]
    for number, case in enumerate(history.summary.cases):
        if case.named and not original.check_on(case.fingerprint):
            return Checked(variants=(original.variant,), case=number)
    return None


def checkpoint(history: History) -> Request | None:
    leader = history.leader
    if leader is None or leader.key == history.original_id:
        return None
    others = [variant for variant in history.working if variant.key != history.original_id]
    if not any(variant.confirmed for variant in others):
        return _confirmation(history, [leader])
    if not any(history.validated(variant) is not None for variant in others):
        return _first_proof(history)
    return None


def closing(history: History, additions: Additions, costs: Costs, seconds: float) -> Proposal | None:
    """Timings first, since they decide who the winners are.

    Short of time, a first proof comes before all, and the leader's comes before the rest of the front.
    """
    waiting, unchecked = _waiting(history), history.unchecked
    for_checks = min(costs.checking(len(unchecked)), seconds / 2)
    # Those that were timed afresh lack nothing else, so further timings never take the time for their checks.
    if ready := sum(variant.confirmed for variant in unchecked):
        for_checks = max(for_checks, costs.checking(ready))
    is_short = seconds < 2 * (for_checks + costs.confirmation * len(waiting))
    timing = (
        (_proving_leader(history, costs, seconds) if is_short and history.candidate else None)
        or _simplifying(history, additions, costs, seconds)
        or (_proving_leader(history, costs, seconds) if is_short else None)
        or _confirming(history, waiting, costs, seconds - for_checks)
    )
    if proposal := timing or _checking(history, unchecked, costs, seconds):
        return proposal
    if history.latest[history.original_id].ranges is None:
        return Proposal(Traced(), min(seconds, _SHARE_FOR_RANGES * history.summary.search.ceiling))
    return _checking_singles(history, costs, seconds)


def _first_proof(history: History) -> Checked | None:
    """While no variant is proven, the fastest one that only lacks its checks gets them."""
    if history.candidate is None:
        return None
    ready = [
        variant
        for variant in history.contenders
        if variant.confirmed and variant.key != history.original_id and history.lacks_checks(variant)
    ]
    return checked(history, [max(ready, key=lambda variant: variant.gain)]) if ready else None


def _proving_leader(history: History, costs: Costs, seconds: float) -> Proposal | None:
    leader = history.leader
    can_check = seconds > 2 * costs.check / max(len(history.summary.cases), 1)
    if can_check and (first := _first_proof(history)):
        return Proposal(first, seconds)
    if leader is None or leader.key == history.original_id:
        return None
    if leader in history.unconfirmed:
        return _confirming(history, [leader], costs, seconds - min(costs.checking(1), seconds / 2))
    return Proposal(checked(history, [leader]), seconds) if can_check and history.lacks_checks(leader) else None


def _confirming(history: History, waiting: Sequence[Measurement], costs: Costs, seconds: float) -> Proposal | None:
    if not waiting or seconds <= 1.5 * costs.look:
        return None
    count = int(min(seconds / costs.confirmation, LARGEST_BATCH)) or 1
    return Proposal(_confirmation(history, waiting[:count]), seconds)


def _simplifying(history: History, additions: Additions, costs: Costs, seconds: float) -> Proposal | None:
    """It leaves the time to prove what it finds."""
    leader = history.leader
    may_fail = any(case.named for case in history.summary.cases) or history.failed_elsewhere
    # All that is timed against a rival is lost if that fails on other inputs.
    if may_fail and leader in history.unchecked and history.rivals.current not in history.eligible_ids:
        return _checking(history, history.unchecked, costs, seconds)
    seconds -= 1.5 * costs.confirmation + costs.checking(1)
    # With this many changes it would never end, so it only gets what the rest of the front and the ranges leave.
    changes = sum(count_changes(history.summary.space, leader)) if leader else 0
    if changes >= _TOO_MANY_CHANGES and changes * 2.5 * costs.look > seconds:
        if _waiting(history) or history.unchecked:
            return None
        seconds -= costs.trace
    count = int(min(seconds / (2.5 * costs.look), LARGEST_BATCH))
    step = next_step(history, additions, count) if count > 0 else None
    return Proposal(step, seconds) if step else None


def _checking(history: History, unchecked: list[Measurement], costs: Costs, seconds: float) -> Proposal | None:
    # Once one has failed, those behind the leader may yet take its place.
    is_failing = unchecked and history.failed_elsewhere
    behind = filter(history.lacks_checks, history.eligible[: costs.batch] if is_failing else ())
    members = list({variant.key: variant for variant in (*unchecked, *behind, *history.unchecked_over_budget)}.values())
    if not members or seconds <= 2 * costs.check / len(history.summary.cases):
        return None
    count = max(int(min((seconds - costs.checking(0)) / max(costs.check, 1e-3), len(members))), 1)
    return Proposal(checked(history, members[:count]), seconds)


def _checking_singles(history: History, costs: Costs, seconds: float) -> Proposal | None:
    """Users read from these whether a site can be narrow, and other inputs than another seed's can change that."""
    singles = {variant.key: variant for variant in singles_among(history.summary.space, history.working).values()}
    count = int(min((seconds - costs.checking(0)) / max(costs.check, 1e-3), LARGEST_BATCH))
    for number, case in enumerate(history.summary.cases):
        members = [
            variant.variant
            for variant in singles.values()
            if case.named and history.within_budget(variant) and not variant.check_on(case.fingerprint)
        ]
        if members and count > 0:
            return Proposal(Checked(variants=tuple(members[:count]), case=number), seconds)
    return None


def _waiting(history: History) -> list[Measurement]:
    """For a confirmation, the most important first."""
    tuned = history.tuned_original
    if tuned is None:
        return history.unconfirmed
    if not tuned.confirmed:
        return [tuned]  # the others are timed against it, so it has to be settled
    unconfirmed = {variant.key for variant in history.unconfirmed}
    return [
        variant
        for variant in history.reported
        if variant.key in unconfirmed
        or (variant.status == "ok" and variant.key != history.original_id and variant.tuned_original != tuned.key)
    ]


def _confirmation(history: History, members: Sequence[Measurement]) -> Timed:
    """A leader whose confirmation has settled nothing gets more rounds, by itself."""
    tuned = history.tuned_original
    is_second = members[0] is history.leader and wants_another_timing(members[0])
    return Timed(
        variants=tuple(variant.variant for variant in (members[:1] if is_second else members)),
        confirm=True,
        thorough=is_second,
        tuned_original=tuned and tuned.variant,
    )


def checked(history: History, members: Sequence[Measurement]) -> Checked:
    """On the next inputs that the first of them has not met. The original comes along, as it decides the reference."""
    number, case = next(
        (number, case) for number, case in enumerate(history.summary.cases) if not members[0].check_on(case.fingerprint)
    )
    variants = {variant.key: variant for variant in (history.latest[history.original_id], *members)}.values()
    return Checked(
        variants=tuple(variant.variant for variant in variants if not variant.check_on(case.fingerprint)), case=number
    )
