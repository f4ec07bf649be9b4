"""How long a search will take, roughly: what users are told, and what a search plans with until it has measured."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from halfweave.measure.passes import OriginalPass
from halfweave.measure.timing import FEWEST_PAIRS, TURN_SECONDS
from halfweave.problem.summary import Summary

from .measurement import Measurement
from .objectives import objective_of

USUAL_VARIANTS = 100  # that a search tries, if its space has as many
_FOR_A_VARIANT, _FOR_SCREENING = 0.07, 0.25  # seconds: to weave and build it, and with its runs on a part
_LONGEST_RUN = 0.02  # seconds of each sample. A longer pass is timed on a stretch.
_USUAL_SPEEDUP = 1.4
_LONGER = 2  # times the seconds that were too few, at least
_FEWEST_WITH_PARAMETERS = 30  # variants. Transformations add them to the smallest space.


class LongPassCosts(NamedTuple):
    """Seconds for one variant, which is taken to be somewhat faster than the original."""

    whole_run: float  # with the shorter runs before it
    confirmation: float
    check: float  # on one set of other inputs

    @classmethod
    def of(cls, summary: Summary, speedup: float = 1) -> "LongPassCosts":
        """A much faster variant has fewer turns in a pass, so its confirmation takes more passes of the original."""
        original = summary.original_pass
        assert original is not None
        seconds, speedup = original.seconds, max(speedup, _USUAL_SPEEDUP)
        if not objective_of(summary).is_timed:  # a confirmation only checks its bounds, and finds how its error grows
            return cls(1.2 * seconds + 0.3, 2 * seconds + 1, seconds)
        turns = max(int(seconds / speedup / TURN_SECONDS), 1)
        passes = max(original.passes_to_confirm, math.ceil(FEWEST_PAIRS / turns))
        in_turns = max(passes * seconds, 1.5) * (1 + 1 / speedup)
        return cls(1.2 * seconds + 0.3, in_turns + 1.3 * seconds + 1, 0.8 * seconds)


def expected_seconds(summary: Summary, measured: Iterable[Measurement] = ()) -> float:
    """For a search that no ceiling cuts short, from its start. Variants' real costs replace the guesses."""
    original = summary.original_pass or OriginalPass(seconds=0)
    seconds, cases = original.seconds, len(summary.cases)
    costs = [variant.cost for variant in measured if not variant.confirmed and variant.is_screened == original.is_long]
    if original.is_long:
        for_a_variant = _FOR_SCREENING
        long = LongPassCosts.of(summary)
        for_proofs = 2 * long.whole_run + 1.5 * long.confirmation + 4.5 * cases * long.check + 4
    elif not objective_of(summary).is_timed:
        for_a_variant = _FOR_A_VARIANT + seconds
        for_proofs = 2 + (15 + 10 * cases) * seconds
    else:
        for_a_variant = _FOR_A_VARIANT + seconds + 8 * min(seconds, _LONGEST_RUN)
        for_proofs = 2 + (60 + 10 * cases) * seconds
    if costs:
        for_a_variant = statistics.median(costs)
    return 3 + 4 * seconds + _variants(summary) * for_a_variant + for_proofs


def seconds_for_longer_search(summary: Summary, measured: Iterable[Measurement] = ()) -> int:
    """After one whose time has run out."""
    expected = expected_seconds(summary, measured)
    return rounded_up(max(expected, _LONGER * summary.time_limit) if summary.time_limit < math.inf else expected)


def _variants(summary: Summary) -> int:
    space = summary.space
    if summary.search.strategy == "exhaustive":
        return min(space.count, 10**9)
    has_parameters = any(parameter.choices for parameter in space.parameters)
    return min(max(space.count, _FEWEST_WITH_PARAMETERS if has_parameters else 1), USUAL_VARIANTS)


def rounded_up(seconds: float) -> int:
    """To a number that people would write."""
    step = 5 if seconds < 60 else 10 ** (math.floor(math.log10(seconds * 1.7)) - 1)
    return int(math.ceil(seconds / step) * step)
