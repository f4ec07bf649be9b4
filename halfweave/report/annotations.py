"""What is said of single places in the source: each site's values and error, and each loop's or branch's divergence."""

from halfweave.core.ranges import Range
from halfweave.measure.divergence import Divergence
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.sensitivity import Effect
from halfweave.transforms.stragglers.parameters import CUT

from . import wording

_MOST_NAMED = 6  # sites in one sentence


def value_range(range_: Range | None) -> str:
    if range_ is None:
        return wording.UNKNOWN
    if range_.lowest == range_.highest:
        return wording.figure(range_.lowest)
    digits = wording.digits_between(range_.lowest, range_.highest)
    return f"{wording.with_digits(range_.lowest, digits)} to {wording.with_digits(range_.highest, digits)}"


def about_ranges(results: Results) -> str | None:
    """Why some or all of the sites' ranges are missing, or may be too narrow."""
    ranges = results.original.ranges if results.original else None
    if ranges is None:
        if results.stopped:
            return "The ranges of the values are missing: the search ended before it had time to find them."
        return "The ranges of the values are not known yet: the search finds them at its end."
    if ranges.problem:
        return f"The ranges of the values are missing: {ranges.problem}."
    sentences = []
    if ranges.share < 1:
        share = _share_of_pass(ranges.share)
        sentences.append(f"The values are from the first {share} of the pass, and later ones may go further.")
    if missing := [found.site.name for found in results.sensitivities if found.effects and found.range is None]:
        names = wording.listed(missing, _MOST_NAMED)
        sentences.append(f"No range is known for {names}: no value was recorded there.")
    return " ".join(sentences) or None


def about_parts(results: Results) -> str | None:
    effects = (effect for sensitivity in results.sensitivities for effect in sensitivity.effects.values())
    if any(effect.alone and effect.alone.is_screened for effect in effects):
        return "An error on a part of the pass may be far larger at its end."
    return None


def _share_of_pass(share: float) -> str:
    return f"{100 * share:.2g}%"


def error_alone(results: Results, alone: Measurement | None) -> str:
    """The error with only one site changed, and what that variant fails on where its error does not show it."""
    history = results.history
    if alone is None:
        return wording.UNKNOWN
    if alone.screened_on is not None:
        found = wording.figure(alone.error) if alone.status == "ok" else wording.STATUSES[alone.status]
        return f"{found} on {_share_of_pass(alone.screened_on)} of the pass"
    if alone.status != "ok":
        return wording.STATUSES[alone.status]
    words = [wording.figure(alone.error)]
    if history.rule.loses_change(alone):
        words.append("loses the change")
    for case, check in history.checks(alone):
        if check.status != "ok":
            words.append(f"{wording.STATUSES[check.status]} on {case.name}")
        elif history.rule.loses_change(check) and not history.rule.loses_change(alone):
            words.append(f"loses the change on {case.name}")
        elif not history.holds(check) and history.holds(alone):
            words.append(f"{wording.figure(check.error)} on {case.name}")
    return ", ".join(words)


def range_flags(effect: Effect) -> list[str]:
    flags = {"overflow": effect.overflow, "underflow": effect.underflow}
    return [flag for flag, applies in flags.items() if applies]


def loop_or_branch(divergence: Divergence) -> str:
    return "loop" if CUT.owns(divergence.name) else "branch"


def how_it_diverges(divergence: Divergence) -> str:
    if divergence.idle is None:
        return "not reached in the sample"
    idle = f"{divergence.idle:.0%} of lanes idle"
    if divergence.rounds is None:
        return f"taken in {divergence.taken:.0%} of visits; {idle}"
    least, median, p90, p99, most = map(wording.count, divergence.rounds)
    if least == most:
        return f"always {wording.counted(divergence.rounds[0], 'iteration')}"
    return f"{least} to {most} iterations: 50% up to {median}, 90% up to {p90}, 99% up to {p99}; {idle}"
