"""What a search takes over from earlier runs of its campaign: errors as they are, and timings only to steer by."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from halfweave.core.ranges import Fit
from halfweave.problem.summary import Summary

from .measurement import Check, Evaluation, Measurement, Ranges
from .rule import Rule

Scored = TypeVar("Scored", bound=Evaluation)

_NOT_TIMED_IN_THIS_RUN = {
    "confirmed": False,
    "confirmations": 0,
    "comparisons": (),
    "tuned_original": None,
    "speedup_over_tuned": None,
    "program": None,
}


def reusable(summary: Summary, earlier: Iterable[Measurement]) -> list[Measurement]:
    """Those of the measurements with this campaign's fingerprint that a search of it can start from."""
    kept = [
        variant.model_copy(update={**_NOT_TIMED_IN_THIS_RUN, **_valid_ranges(summary, variant), "reused": True})
        for variant in with_valid_errors(summary, earlier)
        # No reading shows every change of a device's voltage, and a protected product is run to find out about those.
        if not (summary.space.required or variant.protection or variant.busy)
        if summary.has_long_pass or not variant.is_screened
        if not (variant.status == "timed_out" and (variant.timeout or 0) < summary.search.timeout)
    ]
    space = summary.space.with_fit(next((variant.fit for variant in kept if variant.fit), None))
    return list(filter(space.holds, kept))


def with_valid_errors(summary: Summary, earlier: Iterable[Measurement]) -> list[Measurement]:
    """Those that were scored against the reference that the prepared campaign has, with the checks that were."""
    kept = [variant for variant in earlier if _has_this_reference(summary, variant)]
    cases, rule = _cases_with_this_reference(summary, kept), Rule(summary)

    def is_valid(variant: Measurement, check: Check) -> bool:
        # Other inputs have timeouts of their own, so a check that ran into one is simply made again.
        if check.status == "timed_out" or check.case not in cases or not _has_this_reference(summary, check):
            return False
        # Whether the original disagrees with its reference depends on the budget, and a new check names the cause.
        return variant.key != rule.original_id or not (check.disagreement or rule.flaw_of(_rescored(summary, check)))

    def renewed(variant: Measurement) -> Measurement:
        checks = tuple(_rescored(summary, check) for check in variant.checks if is_valid(variant, check))
        return _rescored(summary, variant).model_copy(update={"checks": checks})

    return list(map(renewed, kept))


def without_older_proofs(stored: Sequence[Measurement]) -> list[Measurement]:
    """If a version that checked no bounds began the campaign, those that have to be timed and checked again."""
    if any(variant.bounds_checked or variant.bounds_problem for variant in stored):
        return []
    return [
        variant.model_copy(update={**_NOT_TIMED_IN_THIS_RUN, "checks": ()})
        for variant in stored
        if variant.status == "ok" and (variant.confirmed or variant.checks)
    ]


def _valid_ranges(summary: Summary, variant: Measurement) -> dict[str, Ranges | Fit | None]:
    ranges, fit = variant.ranges, variant.fit
    named = tuple(case.fingerprint for case in summary.cases if case.named)
    return {
        "ranges": None if ranges and ranges.ran_out else ranges,
        "fit": fit if fit and not fit.problem and fit.cases == named else None,
    }


def _has_this_reference(summary: Summary, result: Evaluation) -> bool:
    return result.against_original == summary.against_original


def _cases_with_this_reference(summary: Summary, earlier: Iterable[Measurement]) -> set[str]:
    """Under a tighter budget, the original may take the default reference's place on some of the other inputs."""
    cases = {case.fingerprint for case in summary.cases}
    if summary.against_original or not summary.quality.has_default_reference:
        return cases
    rule = Rule(summary)
    checks = (check for variant in earlier if variant.key == rule.original_id for check in variant.checks)
    return cases - {check.case for check in checks if rule.flaw_of(_rescored(summary, check))}


def _rescored(summary: Summary, result: Scored) -> Scored:
    """Where outputs have rules of their own, an error is a share of budgets that may have changed."""
    quality = summary.quality
    if not quality.outputs or result.error is None:
        return result
    figures = {name: metrics[quality.rule_for(name).metric] for name, metrics in result.outputs.items()}
    worst = result.worst_of_each.get(quality.deciding(figures), result.worst)
    return result.model_copy(update={"error": quality.error_of(figures), "worst": worst})
