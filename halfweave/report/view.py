"""The data from which static/results.js draws a campaign's verdict, plots and table, under any budget."""

from typing import Any

from halfweave.measure.timing import Interval
from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw

from . import findings, tags, wording
from .figures import energy_figure, error_axis, main_figure
from .verdict import verdict, verdict_under


def view_data(results: Results) -> dict[str, Any]:
    history, goal, axis = results.history, results.goal, error_axis(results)
    own_pick = Pick(0, history.best, history.candidate, None if results.is_timed else history.smallest)
    return {
        "goal": {
            "title": wording.metric_title(goal.metric),
            "budget": goal.budget,
            "isFloor": goal.is_floor,
            "span": axis.span,
            "zero": axis.zero,
        },
        "isTimed": results.is_timed,
        "ownPick": _pick_data(own_pick, verdict(results), findings.about_best(results)),
        "picks": [
            _pick_data(pick, verdict_under(results, pick), findings.about_pick(results, pick)) for pick in history.picks
        ],
        "original": history.original_id,
        "smallest": _id_of(history.smallest),
        "variants": _columns(results),
        "figures": {"speedup": main_figure(results), "energy": energy_figure(results)},
        "energyTitle": wording.energy_title(results),
        "noEnergy": wording.no_energy(results),
    }


def _pick_data(pick: Pick, verdict_text: str, sentences: list[str]) -> dict[str, Any]:
    return {
        "from": pick.budget,
        "id": _id_of(pick.recommended),
        "candidate": _id_of(pick.candidate),
        "verdict": verdict_text,
        "findings": sentences,
    }


def _id_of(variant: Measurement | None) -> str | None:
    return variant.key if variant else None


def _columns(results: Results) -> dict[str, list[Any]]:
    """The table of variants, by column, so that thousands of rows do not repeat its keys."""
    history, original = results.history, results.summary.space.original
    variants = history.latest.values()
    on_a_front = {variant.key for variant in (*history.front, *history.energy_front)}
    return {
        "id": list(history.latest),
        "failure": [None if variant.status == "ok" else wording.STATUSES[variant.status] for variant in variants],
        "error": [variant.error for variant in variants],
        "worstError": [history.worst_error(variant) for variant in variants],
        "speedup": [_as_list(variant.speedup) for variant in variants],
        "overTuned": [_as_list(variant.speedup_over_tuned) for variant in variants],
        "formats": [_speedup_of_formats(variant) for variant in variants],
        "seconds": [results.comparable_seconds(variant) for variant in variants],
        "wholeSeconds": [_seconds_with_transfers(results, variant) for variant in variants],
        "bytes": [variant.buffer_bytes for variant in variants],
        "energy": [variant.energy.ratio if variant.energy else None for variant in variants],
        "changes": [wording.changes(variant, original, most=5) for variant in variants],
        "remarks": [tags.under_any_budget(results, variant) for variant in variants],
        "isProvable": [_lacks_only_a_budget(results, variant) for variant in variants],
        "failsElsewhere": [_fails_on_other_inputs(results, variant) for variant in variants],
        "onFront": [key in on_a_front for key in history.latest],
    }


def _as_list(interval: Interval | None) -> list[float] | None:
    return [interval.value, interval.low, interval.high] if interval else None


def _speedup_of_formats(variant: Measurement) -> float | None:
    share = variant.speedup_from.get("formats")
    return share.value if share else None


def _seconds_with_transfers(results: Results, variant: Measurement) -> float | None:
    seconds = results.comparable_seconds(variant)
    return seconds + variant.transfer.seconds if seconds and variant.transfer else None


def _lacks_only_a_budget(results: Results, variant: Measurement) -> bool:
    """To be tagged as proven or, where nothing is timed, as checked."""
    return variant is not results.original and results.history.flaw_under_any_budget(variant) in (None, Flaw.NOT_TIMED)


def _fails_on_other_inputs(results: Results, variant: Measurement) -> bool:
    """Whether it does so under any budget."""
    assessment = results.history.assessment_under_any_budget(variant)
    return assessment.case is not None and not assessment.is_within_budget
