"""The short tags beside a variant in tables and on its page, such as "best" or "over budget"."""

from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT

_OF_FLAWS = {
    Flaw.LOSES_CHANGE: "loses the change",
    Flaw.BOUNDS_UNKNOWN: "bounds not checked",
    Flaw.RACE: "race",
    Flaw.FIRST_TIMING: "timed once",
    Flaw.BOUNDS_UNCHECKED: "bounds not checked",
    Flaw.UNCHECKED: "not checked on other inputs",
    Flaw.BUSY: "busy device",
    Flaw.NO_GAIN: "no clear gain",
    Flaw.OLDER_CHECKS: "older checks",
}


def all_of(results: Results, variant: Measurement) -> list[str]:
    return [*under_own_budget(results, variant), *under_any_budget(results, variant)]


def under_own_budget(results: Results, variant: Measurement) -> list[str]:
    """The tags that depend on the campaign's budget. static/budget.js gives the same for other budgets."""
    history = results.history
    assessment = history.assessments[variant.key]
    tags = {
        "best": variant is history.best and results.is_timed,
        "candidate": variant is history.candidate,
        "smallest": variant is history.smallest and not (variant is history.best and results.is_timed),
        "proven": assessment.flaw is None and variant is not results.original,
        "checked": assessment.flaw is Flaw.NOT_TIMED,
        "fails on other inputs": assessment.case is not None and not history.within_budget(variant),
        "over budget": assessment.flaw is Flaw.OVER_BUDGET and assessment.case is None,
    }
    return [tag for tag, applies in tags.items() if applies]


def under_any_budget(results: Results, variant: Measurement) -> list[str]:
    is_working = variant.status == "ok" and variant is not results.original
    tags = {
        "team's choice": variant is results.chosen,
        "best-tuned original": is_working and variant is results.history.tuned_original,
        "emulated": variant.emulated and results.is_timed,  # or else all are
        "timed on a part": variant.timed_on == "stretch",
        "unprotected": bool(results.summary.space.required) and not PROTECT.chosen(variant),
        "injected faults": bool(FAULTS.chosen(variant)),
    }
    flaw = results.history.flaw_under_any_budget(variant)
    if flaw in _OF_FLAWS:
        tags[_OF_FLAWS[flaw]] = True
    return [tag for tag, applies in tags.items() if applies]
