"""The data from which static/results.js draws a campaign's verdict, plots and table, under any budget."""

from collections.abc import Callable
from typing import Any

from halfweave.measure.timing import Interval
from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, speedup_of_precision
from halfweave.results.rule import Assessment, Flaw, Rule

from . import findings, proof, tags, wording
from .figures import energy_figure, error_axis, main_figure
from .headline import Lead, lead_of, own_pick
from .leading import about_saving_memory
from .verdict import caveats, verdict, verdict_under

# What a pick's headline is made from: its variant, how far that is from being proven, and the budget that picks it.
HeadlineHtml = Callable[[Lead, Assessment, float | None], str]

_DRIFT = 1.25  # of the original's time, from which the table has it beside each variant's


def view_data(results: Results, headline_html: HeadlineHtml) -> dict[str, Any]:
    history, goal, axis = results.history, results.goal, error_axis(results)
    doubts = caveats(results)

    def pick_data(pick: Pick, verdict_text: str, sentences: list[str], budget: float | None) -> dict[str, Any]:
        lead = lead_of(pick)
        for caveat in doubts:  # which stand above it on the page
            verdict_text = verdict_text.replace(caveat, "")
        data = {
            "from": pick.budget,
            "id": _id_of(pick.recommended),
            "candidate": _id_of(pick.candidate),
            "title": lead.title(results) if lead else "No variant to recommend",
            "verdict": verdict_text.strip(),
            "headline": "",
            "findings": sentences,
        }
        if lead and lead.variant is not results.original:
            data["headline"] = headline_html(lead, history.assessment_under_any_budget(lead.variant), budget)
        return data

    return {
        "goal": {
            "title": wording.metric_title(goal.metric),
            "budget": goal.budget,
            "isFloor": goal.is_floor,
            "span": axis.span,
            "zero": axis.zero,
        },
        "isTimed": results.is_timed,
        "caveats": doubts,
        "warnings": [f"Warning: {warning}" for warning in results.warnings],
        "ownPick": {
            **pick_data(own_pick(results), verdict(results), findings.about_best(results), None),
            "saving": about_saving_memory(results),
        },
        "picks": [
            pick_data(pick, verdict_under(results, pick), findings.about_pick(results, pick), pick.budget)
            for pick in history.picks
        ],
        "choice": _choice_data(results, headline_html),
        "original": history.original_id,
        "smallest": _id_of(history.smallest),
        "variants": _columns(results),
        "figures": {"speedup": main_figure(results), "energy": energy_figure(results)},
        "energyTitle": wording.energy_title(results),
        "noEnergy": wording.no_energy(results),
    }


def _choice_data(results: Results, headline_html: HeadlineHtml) -> dict[str, Any] | None:
    """The page opens on this, under the budget that it was chosen with."""
    choice, variant = results.choice, results.chosen
    if choice is None or variant is None:
        return None
    lead, rule = Lead("choice", variant), Rule(results.summary, choice.budget)
    return {
        "id": variant.key,
        "budget": rule.goal.budget,
        "title": lead.title(results),
        "verdict": f"The team's choice is {variant.key}. {proof.sentence(results.summary, variant, choice.budget)}",
        "headline": headline_html(lead, rule.assess(variant), choice.budget),
        "findings": findings.about_variant(results, variant, with_budget=False),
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
        "precision": _speedups_of_precision(results),
        "seconds": [variant.seconds for variant in variants],
        "originalSeconds": _original_seconds(results),
        "wholeSeconds": [variant.whole_seconds for variant in variants],
        "bytes": [variant.buffer_bytes for variant in variants],
        "energy": [variant.energy.ratio if variant.energy else None for variant in variants],
        "changes": [wording.changes(variant, original, most=4) for variant in variants],
        "remarks": [tags.under_any_budget(results, variant) for variant in variants],
        "isProvable": [_lacks_only_a_budget(results, variant) for variant in variants],
        "failsElsewhere": [_fails_on_other_inputs(results, variant) for variant in variants],
        "onFront": [key in on_a_front for key in history.latest],
    }


def _as_list(interval: Interval | None) -> list[float] | None:
    return [interval.value, interval.low, interval.high] if interval else None


def _speedups_of_precision(results: Results) -> list[float | None]:
    """They are all left out if they would only repeat the speedups."""
    variants = results.history.latest.values()
    if not any(variant.parameters for variant in variants):
        return [None] * len(variants)
    shares = (speedup_of_precision(results.summary.space, variant) for variant in variants)
    return [share.value if share else None for share in shares]


def _original_seconds(results: Results) -> list[float | None]:
    """The original's time beside each variant. It is only worth a column if the machine's speed has drifted."""
    seconds = [variant.original_seconds for variant in results.history.latest.values()]
    known = [time for time in seconds if time]
    return seconds if known and max(known) > _DRIFT * min(known) else [None] * len(seconds)


def _lacks_only_a_budget(results: Results, variant: Measurement) -> bool:
    """To be tagged as proven or, where nothing is timed, as checked."""
    return variant is not results.original and results.history.flaw_under_any_budget(variant) in (None, Flaw.NOT_TIMED)


def _fails_on_other_inputs(results: Results, variant: Measurement) -> bool:
    """Whether it does so under any budget."""
    assessment = results.history.assessment_under_any_budget(variant)
    return assessment.case is not None and not assessment.is_within_budget
