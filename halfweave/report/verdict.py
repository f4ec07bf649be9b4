"""The sentences that a campaign's results begin with."""

from halfweave.measure.disagreement import Disagreement
from halfweave.problem.summary import Case, Summary
from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw
from halfweave.transforms.fast_math.transformation import called_function

from . import standing, wording
from .wording import changes, error, figure, speedup

_STAYED_BUSY = (
    "The device stayed busy with other programs, or was throttled, so no speedup is proven. Run it again when quiet."
)
_OLDER_CHECKS = (
    "These results are from a version that checked neither bounds nor the share of the change, so none is proven."
    " Run the campaign again."
)


def verdict(results: Results) -> str:
    return " ".join([*openings(results), _under_own_budget(results)])


def verdict_under(results: Results, pick: Pick) -> str:
    """It holds for every budget that gives this pick."""
    return " ".join([*openings(results), _recommendation(results, pick.best, pick.candidate, None)])


def openings(results: Results) -> list[str]:
    """What has to be known before any figure."""
    # Those on further inputs mostly repeat the first.
    found = [about_reference(results.summary, *pair) for pair in results.history.disagreements[:1]]
    if results.stayed_busy:
        found.insert(0, _STAYED_BUSY)
    if any(each.flaw is Flaw.OLDER_CHECKS for each in results.history.assessments.values()):
        found.insert(0, _OLDER_CHECKS)
    return found


def warnings_of(summary: Summary) -> list[str]:
    """For the commands that measure one variant, and have no verdict."""
    opening = [about_reference(summary, None, summary.disagreement)] if summary.disagreement else []
    return [*opening, *summary.warnings]


def about_reference(summary: Summary, case: Case | None, found: Disagreement) -> str:
    where = f" on other inputs ({case.name})" if case else ""
    if found.is_race:
        passes = f"two of its passes miss the budget against each other{_by(summary, found)}"
        what = f"The original has a race: {passes}. No variant can be proven until that is fixed."
    elif not found.has_outputs:
        what = f"The reference in double cannot be used{where}: {found.message}."
    else:
        reference = "the reference in double" if found.replaced else "your reference"
        what = f"The original misses the budget against {reference}{where}{_by(summary, found)}."
    there = " there" if case else ""
    instead = f"Errors{there} are measured against the original's outputs instead."
    return " ".join(filter(None, [what, _cause(summary, found), instead if found.replaced else None]))


def _by(summary: Summary, found: Disagreement) -> str:
    goal = summary.quality.goal
    if found.error is None:
        return f": {found.message}"
    if goal.met_by(found.error):
        return f": its error is {figure(found.share_of_change)} times that of leaving an output untouched"
    return f", with {error(goal, found.error)}"


def _cause(summary: Summary, found: Disagreement) -> str | None:
    if found.calls:
        places = {extra.name: extra.place for extra in summary.space.extras}
        calls = wording.some([f"{called_function(name)} ({places[name]})" for name in found.calls], 6)
        wish = ' To tune among the exact forms, set reference = "double" under [quality].' if found.replaced else ""
        return f"The cause is {calls}; variants with the exact form are among those tried.{wish}"
    if not found.sites:
        return None
    sites = wording.some(list(found.sites), 6)
    if not found.replaced:
        return f"It would meet it with {sites} in double."
    if not found.has_outputs:
        return f"The cause is widening {sites}."
    return (
        f"Widening {sites} changes what the kernel computes: either the code relies on float's rounding, or float is"
        ' too narrow there. To hold variants to the result in double, set reference = "double" under [quality].'
    )


def _under_own_budget(results: Results) -> str:
    history, goal = results.history, results.goal
    if not history.latest:
        return "Nothing is measured yet."
    if not history.working and results.original:
        return f"Not even the original gives a result: {results.original.message}."
    if goal.budget is None:
        metric = wording.metric_title(goal.metric)
        return f"There is no budget for {metric}, so the original stays the best. Give one to have a variant picked."
    if history.best and results.stopped == "time" and len(history.latest) == 1:
        return "The time ran out before any variant was measured; `seconds` under [search] allows more."
    if history.best or history.candidate:
        return _recommendation(results, history.best, history.candidate, goal.budget)
    no_variant = f"No variant{_so_far(results)} meets the budget of {figure(goal.budget)}"
    if history.failed_elsewhere:
        return f"{no_variant} on the other inputs too."
    closest = min((variant for variant in history.working if not variant.emulated), key=history.loss, default=None)
    reason = closest and standing.why_not(results.history.rule, history.assessments[closest.key])
    nearest = f" The closest is {closest.key}: {reason}." if closest and reason else ""
    return f"{no_variant}.{nearest}{_cut_short(results)}"


def _recommendation(
    results: Results, best: Measurement | None, candidate: Measurement | None, budget: float | None
) -> str:
    """`budget` is the campaign's own, if that is the one that picked them."""
    history, so_far = results.history, _so_far(results)

    def described(variant: Measurement) -> str:
        allowed = "" if budget is None else f" (budget {figure(budget)})"
        what = changes(variant, results.summary.space.original, most=6)
        return f"at {error(results.goal, variant.error)}{allowed}, with {what}"

    if candidate:
        reason = standing.why_not(results.history.rule, history.assessment_under_any_budget(candidate))
        stays = ", so the original stays the best" if best else ""
        leads = f"The candidate, {candidate.key}, runs at {speedup(candidate.speedup)} {described(candidate)}."
        return f"No variant is proven{so_far}{stays}. {leads} But {reason}.{_cut_short(results)}"
    assert best is not None
    if best is results.original:
        has = f"The original has {error(results.goal, best.error)}"
        has += "" if budget is None else f" (budget {figure(budget)})"
        nothing = "Nothing within the budget" if budget is None else _nothing_that(results)
        return f"{nothing} is clearly faster than the original{so_far}. {has}.{_cut_short(results)}"
    if history.flaw_under_any_budget(best) in (Flaw.BUSY, Flaw.NO_GAIN):
        pace = "" if best.busy else f" at {speedup(best.speedup)}"
        runs = f"It runs{pace} {described(best)}."
        return f"Best{so_far}: a variant that meets the budget, as the original does not. {runs}"
    over = best.speedup_over_tuned if history.tuned_original not in (best, results.original) else None
    tuned = f", and {speedup(over)} as fast as the best-tuned original," if over else ""
    return f"Best{so_far}: {speedup(best.speedup)} as fast as the original{tuned} {described(best)}."


def _nothing_that(results: Results) -> str:
    """Those that were faster tell what is in the way."""
    faster = [each for each in results.history.assessments.values() if each.variant.clearly_faster]
    if any(each.flaw is Flaw.RACE for each in faster):
        return "Nothing whose error can be trusted"
    if any(each.flaw is Flaw.BOUNDS_UNKNOWN for each in faster):
        return "Nothing whose bounds can be checked"
    if any(each.flaw is Flaw.LOSES_CHANGE for each in faster):
        return "Nothing that delivers the change"
    if any(each.case and not each.is_within_budget for each in faster):
        return "Nothing that holds on the other inputs"
    return "Nothing within the budget"


def _so_far(results: Results) -> str:
    return "" if results.stopped else " so far"


def _cut_short(results: Results) -> str:
    """Finding nothing proves less after little search."""
    if results.stopped != "time":
        return ""
    others = wording.counted(len(results.history.latest) - 1, "other variant")
    return f" The time ran out after the original and {others}; `seconds` under [search] allows more."
