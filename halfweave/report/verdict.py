"""The sentences that a campaign's results begin with."""

from halfweave.measure.disagreement import Disagreement
from halfweave.problem.summary import Case, Summary
from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw
from halfweave.transforms.fast_math.parameters import called_function

from . import duration, fitted, proof, smallest, speed, wording
from .wording import changes, error, figure, speedup

_STAYED_BUSY = (
    "The device stayed busy with other programs, or was throttled, so no speedup is proven. Run it again when quiet."
)
_OLDER_CHECKS = (
    "These results are from a version that checked neither bounds nor the share of the change, so none is proven."
    " Run the campaign again."
)


def verdict(results: Results) -> str:
    history = results.history
    return _with_caveats(results, _under_own_budget(results), history.best, history.candidate or history.recommended)


def verdict_under(results: Results, pick: Pick) -> str:
    """The verdict for every budget that gives this pick."""
    if pick.smallest:
        return _with_caveats(results, smallest.recommendation(results, pick.smallest, None), pick.best, pick.smallest)
    return _with_caveats(
        results, _recommendation(results, pick.best, pick.candidate, None), pick.best, pick.candidate or pick.best
    )


def _with_caveats(
    results: Results, recommendation: str, best: Measurement | None, recommended: Measurement | None
) -> str:
    sentences: list[str | None]
    if recommended and (needs := fitted.needs(recommended)):
        recommendation += f" {needs}"
    if results.is_timed:
        sentences = [*caveats(results), recommendation]
    else:
        too_short, why_no_speedup = duration.too_short(results), smallest.why_no_speedup(results, best)
        sentences = [*_doubts(results), recommendation, too_short, why_no_speedup]
    return " ".join(filter(None, sentences))


def caveats(results: Results) -> list[str]:
    """What has to be known before any figure."""
    too_short = duration.too_short(results)
    return [too_short, *_doubts(results)] if too_short else _doubts(results)


def _doubts(results: Results) -> list[str]:
    """About the figures that there are."""
    history, sentences = results.history, []
    if any(assessment.flaw is Flaw.OLDER_CHECKS for assessment in history.assessments.values()):
        sentences.append(_OLDER_CHECKS)
    if results.stayed_busy:
        sentences.append(_STAYED_BUSY)
    if history.disagreements:
        case, disagreement = history.disagreements[0]  # those on further inputs mostly repeat the first
        sentences.append(about_reference(results.summary, case, disagreement))
    return sentences


def warnings_of(summary: Summary) -> list[str]:
    """The warnings of the commands that measure one variant, and have no verdict."""
    caveat = [about_reference(summary, None, summary.disagreement)] if summary.disagreement else []
    return [*caveat, *summary.warnings]


def about_reference(summary: Summary, case: Case | None, disagreement: Disagreement) -> str:
    """How and why the original itself disagrees with the reference."""
    where = f" on other inputs ({case.name})" if case else ""
    if disagreement.is_race:
        passes = f"two of its passes miss the budget against each other{_by_how_much(summary, disagreement)}"
        what = f"The original has a race: {passes}. No variant can be proven until that is fixed."
    elif not disagreement.has_outputs:
        what = f"The reference in double cannot be used{where}: {disagreement.message}."
    else:
        reference = "the reference in double" if disagreement.replaced else "your reference"
        what = f"The original misses the budget against {reference}{where}{_by_how_much(summary, disagreement)}."
    sentences = [what, _cause(summary, disagreement)]
    if disagreement.replaced:
        there = " there" if case else ""
        sentences.append(f"Errors{there} are measured against the original's outputs instead.")
    return " ".join(filter(None, sentences))


def _by_how_much(summary: Summary, disagreement: Disagreement) -> str:
    goal = summary.quality.goal
    if disagreement.error is None:
        return f": {disagreement.message}"
    if goal.met_by(disagreement.error):
        return (
            f": its error is {figure(disagreement.share_of_change)} times the change that the kernel makes to an output"
        )
    return f", with {error(goal, disagreement.error)}"


def _cause(summary: Summary, disagreement: Disagreement) -> str | None:
    if disagreement.calls:
        places = {parameter.name: parameter.place for parameter in summary.space.parameters}
        calls = wording.listed([f"{called_function(name)} ({places[name]})" for name in disagreement.calls], 6)
        cause = f"The cause is {calls}; variants with the exact form are among those tried."
        if disagreement.replaced:
            cause += ' To tune among the exact forms, set reference = "double" under [quality].'
        return cause
    if not disagreement.sites:
        return None
    sites = wording.listed(list(disagreement.sites), 6)
    if not disagreement.replaced:
        return f"It would meet it with {sites} in double."
    if not disagreement.has_outputs:
        return f"The cause is widening {sites}."
    return (
        f"Widening {sites} changes what the kernel computes: either the code relies on float's rounding, or float is"
        ' too narrow there. To hold variants to the result in double, set reference = "double" under [quality].'
    )


def _under_own_budget(results: Results) -> str:
    history, goal = results.history, results.goal
    if not history.latest:
        return "Nothing is measured yet."
    if not history.successful and results.original:
        return f"Not even the original gives a result: {results.original.message}."
    if goal.budget is None:
        metric = wording.metric_title(goal.metric)
        stays = ", so the original stays the best" if results.is_timed else ""
        return f"There is no budget for {metric}{stays}. Give one to have a variant picked."
    if not results.is_timed and history.smallest:
        ending = cut_short(results) if history.smallest is results.original else ""
        return smallest.recommendation(results, history.smallest, goal.budget) + ending
    if not results.is_timed and history.leader:
        return f"No variant{_so_far(results)} has passed every check.{cut_short(results)}"
    if history.best or history.candidate:
        return _recommendation(results, history.best, history.candidate, goal.budget)
    if duration.too_short(results):
        return "The original misses the budget, and so do the variants that there was time for."
    no_variant = f"No variant{_so_far(results)} meets the budget of {figure(goal.budget)}"
    if history.failed_elsewhere:
        return f"{no_variant} on the other inputs too."
    return f"{no_variant}.{_closest(results)}{cut_short(results)}"


def _closest(results: Results) -> str:
    history = results.history
    variants = [variant for variant in history.successful if not (results.is_timed and variant.emulated)]
    closest = min(variants, key=history.loss, default=None)
    if closest is None:
        return ""
    reason = proof.why_not(history.rule, history.assessments[closest.key])
    return f" The closest is {closest.key}: {reason}." if reason else ""


def _recommendation(
    results: Results, best: Measurement | None, candidate: Measurement | None, budget: float | None
) -> str:
    """`budget` is the campaign's own, if that is the one that picked them."""
    history, so_far = results.history, _so_far(results)
    allowed = "" if budget is None else f" (budget {figure(budget)})"

    def described(variant: Measurement) -> str:
        what = changes(variant, results.summary.space.original, most=6)
        return f"at {error(results.goal, variant.error)}{allowed}, with {what}"

    if candidate:
        reason = proof.why_not(results.history.rule, history.assessment_under_any_budget(candidate))
        stays = ", so the original stays the best" if best else ""
        leads = f"The candidate, {candidate.key}, runs at {speedup(candidate.speedup)} {described(candidate)}."
        return f"No variant is proven{so_far}{stays}. {leads} But {reason}.{cut_short(results)}"
    assert best is not None
    if best is results.original and duration.too_short(results):
        return ""  # finding nothing means nothing
    if best is results.original:
        has = f"The original has {error(results.goal, best.error)}{allowed}"
        nothing = "Nothing within the budget" if budget is None else _nothing_that(results)
        return f"{nothing} is clearly faster than the original{so_far}. {has}.{cut_short(results)}"
    if history.flaw_under_any_budget(best) in (Flaw.BUSY, Flaw.NO_GAIN):
        pace = "" if best.busy else f" at {speedup(best.speedup)}"
        runs = f"It runs{pace} {described(best)}."
        return f"Best{so_far}: a variant that meets the budget, as the original does not. {runs}"
    over = best.speedup_over_tuned if history.tuned_original not in (best, results.original) else None
    tuned = f", and {speedup(over)} as fast as the best-tuned original," if over else ""
    sentence = f"Best{so_far}: {speedup(best.speedup)} as fast as the original{tuned} {described(best)}."
    of_precision = speed.against_original_formats(results.summary.space, best)
    return f"{sentence} {of_precision}" if of_precision else sentence


def _nothing_that(results: Results) -> str:
    """The subject of "… is clearly faster". The variants that were faster tell what is in the way."""
    faster = [assessment for assessment in results.history.assessments.values() if assessment.variant.clearly_faster]
    if any(assessment.flaw is Flaw.FAILS_IN_PROGRAM for assessment in faster):
        return "Nothing that holds inside the program"
    if any(assessment.flaw is Flaw.RACE for assessment in faster):
        return "Nothing whose error can be trusted"
    if any(assessment.flaw is Flaw.BOUNDS_UNKNOWN for assessment in faster):
        return "Nothing whose bounds can be checked"
    if any(assessment.flaw is Flaw.LOSES_CHANGE for assessment in faster):
        return "Nothing that delivers the change"
    if any(assessment.case and not assessment.is_within_budget for assessment in faster):
        return "Nothing that holds on the other inputs"
    return "Nothing within the budget"


def _so_far(results: Results) -> str:
    return "" if results.stopped else " so far"


def cut_short(results: Results) -> str:
    """Finding nothing proves less after little search."""
    if results.stopped != "time" or duration.too_short(results):  # which has said so already
        return ""
    others = wording.counted(len(results.tried.latest) - 1, "other variant")
    return f" The time ran out after the original and {others}. {duration.how_to_go_on(results)}"
