"""What is still to do before a history's winners are proven: fresh timings, and checks on other inputs."""

from bisect import bisect_right

from .history import CLOSE, History
from .measurement import Measurement
from .rule import Flaw, may_be_faster, wants_another_timing


def unconfirmed(history: History, *, only_winners: bool = False) -> list[Measurement]:
    """The reported variants that have to be timed afresh, the most important first."""
    return [
        variant
        for variant in _to_prove(history, only_winners)
        if variant.status == "ok"
        if not variant.confirmed or (variant is history.leader and wants_another_timing(variant))
    ]


def runners_up(history: History) -> list[Measurement]:
    """Those that a confirmation of the front may well let onto it."""
    losses = [history.loss(variant) for variant in history.front]
    reported = {variant.key for variant in history.reported}

    def is_close(variant: Measurement) -> bool:
        ahead = history.front[bisect_right(losses, history.loss(variant)) - 1]
        return variant.gain > CLOSE * ahead.gain

    others = (variant for variant in history.successful if not variant.confirmed and variant.key not in reported)
    return list(filter(is_close, others))


def unchecked(history: History, *, only_winners: bool = False) -> list[Measurement]:
    """The reported variants within the budget that still have other inputs to face."""
    variants = (variant for variant in _to_prove(history, only_winners) if not variant.is_screened)
    return [variant for variant in variants if history.within_budget(variant) and history.lacks_checks(variant)]


def _to_prove(history: History, only_winners: bool) -> list[Measurement]:
    """Of the variants that are only screened, that is just the leader. The others' turn comes with a whole pass."""
    variants = history.winners if only_winners else history.reported
    return [variant for variant in variants if variant is history.leader or not variant.is_screened]


def unchecked_over_budget(history: History) -> list[Measurement]:
    """The variants that a looser budget would pick, and that still have other inputs to face."""
    return [
        variant
        for variant in history.front
        if history.assessments[variant.key].flaw in (Flaw.OVER_BUDGET, Flaw.NO_BUDGET)
        if variant.confirmed and _may_gain(history, variant) and history.worst_error(variant) is not None
        if history.lacks_checks(variant)
    ]


def _may_gain(history: History, variant: Measurement) -> bool:
    if history.objective.is_timed:
        return may_be_faster(variant) and not variant.emulated
    return history.gains_clearly(variant)
