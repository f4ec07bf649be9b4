"""Whether a variant is proven, and what it failed on, in the same words wherever it appears."""

from halfweave.problem.summary import Summary
from halfweave.results.measurement import Measurement
from halfweave.results.rivals import CLEAR_GAIN
from halfweave.results.rule import Assessment, Flaw, Rule

from . import accuracy, program, wording

_CLAUSES = {
    Flaw.NO_BUDGET: "the campaign has no budget for its metric",
    Flaw.EMULATED: "this device emulates its half arithmetic, so its time says nothing about other hardware",
    Flaw.UNPROTECTED: "it lacks the checksums that the aspect asks for",
    Flaw.RACE: "the original has a race that moves its outputs by more than the budget, so any error is chance",
    Flaw.FIRST_TIMING: "it was timed only once, so its speedup may be too high, and it has not been through the checks",
    Flaw.BOUNDS_UNCHECKED: "its bounds have not been checked",
    Flaw.UNCHECKED: "it has not been checked on all other inputs",
    Flaw.NOT_TRIED_IN_PROGRAM: "it has not been tried inside the program",
    Flaw.BUSY: "the device was busy while it was timed",
    Flaw.NO_GAIN: f"it is not clearly over {CLEAR_GAIN} times as fast as the original",
    Flaw.NOT_TIMED: "the emulator gives no times",
    Flaw.OLDER_CHECKS: (
        "the version that measured it checked neither bounds, nor the share of the change, nor that the device was"
        " quiet; run the campaign again"
    ),
}


def why_not(rule: Rule, assessment: Assessment) -> str | None:
    """A clause that says why a variant is not proven, or None if it is."""
    flaw, result, case = assessment.flaw, assessment.result, assessment.case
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
            output = accuracy.output_losing_most(result)
            share, most = wording.figure(result.share_of_change), wording.figure(rule.quality.share_of_change)
            return (
                f"it loses the change to {output}{where}: its error is {share} times the change that the kernel makes"
                f" to {output}, where share_of_change allows {most}"
            )
        case Flaw.FAILS_IN_PROGRAM if trial := assessment.variant.program:
            return f"it fails inside the program, where {program.how_it_fails(trial, rule.goal)}"
        case Flaw.FIRST_TIMING if assessment.variant.timed_on == "stretch":
            return "it was timed only once, on a part of the pass, and has not been through the checks"
        case Flaw.BOUNDS_UNKNOWN:
            return f"its bounds cannot be checked{where}: {result.bounds_problem}"
    return _CLAUSES[flaw]


def checks_passed(summary: Summary, variant: Measurement) -> list[str]:
    """What a proven variant has passed, each in a few words."""
    checks = ["bounds checked"]
    if variant.speedup:
        checks.insert(0, "timed again, device quiet")
    checks.append(
        f"holds on {wording.counted(len(summary.cases), 'other input')}"
        if summary.cases
        else "not tried on other inputs"
    )
    if variant.program:
        checks.append(f"holds inside {summary.program}")
    return checks


def sentence(summary: Summary, variant: Measurement, budget: float | None = None) -> str:
    """Whether a variant is proven, and by what or why not. The default `budget` is the campaign's own."""
    rule = Rule(summary, budget)
    assessment = rule.assess(variant)
    if assessment.flaw is Flaw.NOT_TIMED:
        elsewhere = f", also on {_other_sets(summary)}" if summary.cases else ""
        passed = f"It passed every check: it makes no access out of bounds, and is within the budget{elsewhere}."
        return f"{passed} Its speed is not known, since {_CLAUSES[Flaw.NOT_TIMED]}."
    if reason := why_not(rule, assessment):
        return f"{'Not proven' if assessment.is_within_budget else 'Not within the budget'}: {reason}."
    if variant.key == summary.space.original.key:
        return "This is the original."
    proven = "Proven: timed again on a quiet device, with no access out of bounds"
    if summary.cases:
        proven += f", and within the budget on {_other_sets(summary)}"
    return f"{proven}, and inside {summary.program}." if variant.program else f"{proven}."


def needs_no_warning(rule: Rule, variant: Measurement) -> bool:
    """Whether it has passed all that its device can show."""
    return rule.assess(variant).flaw in (None, Flaw.NOT_TIMED)


def _other_sets(summary: Summary) -> str:
    return f"{wording.counted(len(summary.cases), 'other set')} of inputs"
