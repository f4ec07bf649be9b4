"""Whether a variant is proven, and what it failed on, in the same words wherever it appears."""

from halfweave.problem.summary import Summary
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rivals import CLEAR_GAIN
from halfweave.results.rule import Assessment, Flaw, Rule
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT

from . import wording

_TAGS = {
    Flaw.LOSES_CHANGE: "loses the change",
    Flaw.BOUNDS_UNKNOWN: "bounds not checked",
    Flaw.RACE: "race",
    Flaw.FIRST_TIMING: "first timing",
    Flaw.UNCHECKED: "not checked on other inputs",
    Flaw.BUSY: "busy device",
    Flaw.NO_GAIN: "no clear gain",
    Flaw.OLDER_CHECKS: "older checks",
}
_CLAUSES = {
    Flaw.NO_BUDGET: "the campaign has no budget for its metric",
    Flaw.EMULATED: "this device emulates its half arithmetic, so its time says nothing about other hardware",
    Flaw.UNPROTECTED: "it lacks the checksums that the aspect asks for",
    Flaw.RACE: "the original has a race that moves its outputs by more than the budget, so any error is chance",
    Flaw.FIRST_TIMING: "it has only a first timing, which may be too high, and has not passed the checks",
    Flaw.UNCHECKED: "it has not been checked on all other inputs",
    Flaw.BUSY: "the device was busy while it was timed",
    Flaw.NO_GAIN: f"its speedup's interval does not lie above {CLEAR_GAIN}",
    Flaw.OLDER_CHECKS: (
        "the version that measured it checked neither bounds, nor the share of the change, nor that the device was"
        " quiet; run the campaign again"
    ),
}


def why_not(rule: Rule, assessment: Assessment) -> str | None:
    """A clause, or None if it is proven."""
    _, flaw, result, case = assessment
    where = f" on other inputs ({case.name})" if case else ""
    match flaw:
        case None:
            return None
        case Flaw.FAILED:
            return f"it fails{where}, as {wording.STATUSES[result.status]}: {result.message}"
        case Flaw.OVER_BUDGET:
            error = wording.error(rule.goal, result.error)
            return f"it misses the budget of {wording.figure(rule.goal.budget)}{where}, with {error}"
        case Flaw.LOSES_CHANGE:
            output = max(result.shares_of_change, key=result.shares_of_change.__getitem__)
            share, most = map(wording.figure, (result.share_of_change, rule.quality.share_of_change))
            return (
                f"it loses the change to {output}{where}: its error is {share} times that of leaving {output}"
                f" untouched, where share_of_change allows {most}"
            )
        case Flaw.BOUNDS_UNKNOWN:
            return f"its bounds cannot be checked{where}: {result.bounds_problem}"
    return _CLAUSES[flaw]


def sentence(summary: Summary, variant: Measurement) -> str:
    """Under the campaign's own budget."""
    rule = Rule(summary)
    assessment = rule.assess(variant)
    if reason := why_not(rule, assessment):
        return f"{'Not proven' if assessment.is_within_budget else 'Not within the budget'}: {reason}."
    if variant.key == summary.space.original.key:
        return "This is the original."
    elsewhere = f", and within the budget on {wording.counted(len(summary.cases), 'other set')} of inputs"
    return f"Proven: timed afresh on a steady device, inside its arrays{elsewhere if summary.cases else ''}."


def remarks(results: Results, variant: Measurement) -> list[str]:
    return [*remarks_on_budget(results, variant), *remarks_under_any_budget(results, variant)]


def remarks_on_budget(results: Results, variant: Measurement) -> list[str]:
    """words.js gives the same for other budgets."""
    history = results.history
    _, flaw, _, case = history.assessments[variant.key]
    marks = {
        "best": variant is history.best,
        "candidate": variant is history.candidate,
        "smallest": variant is history.smallest and variant is not history.best,
        "proven": flaw is None and variant is not results.original,
        "fails on other inputs": case is not None and not history.within_budget(variant),
        "over budget": flaw is Flaw.OVER_BUDGET and case is None,
    }
    return [mark for mark, applies in marks.items() if applies]


def remarks_under_any_budget(results: Results, variant: Measurement) -> list[str]:
    flaw = results.history.flaw_under_any_budget(variant)
    is_working = variant.status == "ok" and variant is not results.original
    marks = {
        "best-tuned original": is_working and variant is results.history.tuned_original,
        "emulated": variant.emulated,
        "unprotected": bool(results.summary.space.required) and not PROTECT.chosen(variant),
        "injected faults": bool(FAULTS.chosen(variant)),
    }
    tags = [mark for mark, applies in marks.items() if applies]
    return [*tags, _TAGS[flaw]] if flaw in _TAGS else tags
