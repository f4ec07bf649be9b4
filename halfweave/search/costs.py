"""How long the steps of a search take, judged by those so far, and how much time to keep back for its end."""

import math
import statistics
from typing import NamedTuple

from halfweave.measure.timing import CONFIRMATION, FEWEST_PAIRS
from halfweave.problem.summary import Summary
from halfweave.results import pending
from halfweave.results.durations import USUAL_VARIANTS, LongPassCosts
from halfweave.results.history import History
from halfweave.results.simpler import count_changes

_RESTART_SECONDS = 1.5  # of a runner, after a variant that hangs or crashes
_BUILD_SECONDS = 0.1  # a guess, until there is a measured one
# A batch shares one build. It is also what an interruption loses, and how long a model goes without news.
_BATCH_SECONDS = 4.0
_SMALLEST_BATCH, LARGEST_BATCH = 12, 32
_CHECKS_TO_SET_UP = 5  # making other inputs and their reference takes about as long as this many checks
_CHECKS_TO_SET_UP_IF_LONG = 3
_NEW_WINNERS = 4  # that the end of a search is likely to bring up
_BUILD_TO_FIT = 1.0  # seconds
_SLOWER_TO_FIT = 4  # times as long as the original's pass


class Costs(NamedTuple):
    """The seconds of working time that each step takes for one variant."""

    first_timing: float
    confirmation: float
    check: float  # on all other inputs
    range_profile: float  # of the original's ranges
    whole_run: float = 0  # of a screened variant
    checks_to_set_up: float = _CHECKS_TO_SET_UP

    @classmethod
    def of(cls, history: History) -> "Costs":
        if history.summary.has_long_pass:
            return cls._of_long_pass(history)
        original = history.latest[history.original_id]
        others = [variant for variant in history.successful if variant is not original]

        first_timings = [variant.cost for variant in others if not variant.confirmed][-100:]
        first_timing = _median(first_timings, default=_first_guess(history))

        confirmations = [variant.cost for variant in others if variant.confirmed]
        if history.objective.is_timed:
            guess = CONFIRMATION.seconds + first_timing * CONFIRMATION.fewest / FEWEST_PAIRS
        else:
            guess = 3 * first_timing  # a pass with bounds checks, a plain one, and parts of one
        confirmation = _median(confirmations, default=guess)

        on_each_case = []
        for case in history.summary.cases:
            checks = (variant.check_on(case.fingerprint) for variant in history.successful)
            on_each_case.append(_median([check.cost for check in checks if check], default=first_timing))
        return cls(
            first_timing, confirmation, sum(on_each_case), range_profile=0 if original.ranges else 5 * first_timing
        )

    @classmethod
    def _of_long_pass(cls, history: History) -> "Costs":
        """Whole passes are too few for their costs to be learned."""
        summary = history.summary
        long = LongPassCosts.of(summary, history.leader.gain if history.leader else 1)
        screenings = [variant.cost for variant in history.successful if variant.is_screened and not variant.gave_up]
        is_set_up = not history.lacks_checks(history.latest[history.original_id])
        return cls(
            first_timing=_median(screenings[-100:], default=2 * _BUILD_SECONDS),
            confirmation=long.confirmation,
            check=long.check * len(summary.cases),
            range_profile=0,
            whole_run=long.whole_run,
            checks_to_set_up=0 if is_set_up else _CHECKS_TO_SET_UP_IF_LONG,
        )

    @property
    def comparison(self) -> float:
        """A first timing, and then more rounds against a rival."""
        return 2.5 * self.first_timing

    def of_checks(self, count: int) -> float:
        return self.check * (count + self.checks_to_set_up)

    @property
    def batch_size(self) -> int:
        fitting = int(_BATCH_SECONDS / max(self.first_timing, 1e-3))
        return min(max(fitting, _SMALLEST_BATCH), LARGEST_BATCH)


def _first_guess(history: History) -> float:
    """The seconds for a variant's first timing."""
    if history.objective.is_timed:
        return _BUILD_SECONDS + 2 * FEWEST_PAIRS * (history.latest[history.original_id].seconds or 0)
    original_pass = history.summary.original_pass
    return _BUILD_SECONDS + 2 * (original_pass.seconds if original_pass else 0)


def seconds_to_fit(summary: Summary) -> float:
    """For an instrumented build, and a pass of it on each set of inputs that formats are fitted to."""
    passes = 1 + sum(case.named for case in summary.cases)
    return _BUILD_TO_FIT + passes * _SLOWER_TO_FIT * (summary.original_pass.seconds if summary.original_pass else 0)


def reserve_for_end(history: History, costs: Costs, time_limit: float) -> float:
    """The seconds that it will take to simplify, confirm and check the winners, up to a share of the search's."""
    if time_limit == math.inf:
        return 0
    changes = sum(count_changes(history.summary.space, history.leader)) if history.leader else 0
    if history.summary.has_long_pass:
        # One winner, after another has failed on the whole pass.
        seconds = 2 * costs.whole_run + costs.confirmation + costs.of_checks(1)
        # Simpler variants only get their full time once the usual number has been tried.
        seconds += costs.comparison * (_NEW_WINNERS + (changes if len(history.latest) > USUAL_VARIANTS else 0))
        return min(seconds, 0.7 * time_limit)
    # A confirmation that shows a first timing to be too high lets others onto the front, which need their turn too.
    to_confirm = len(pending.unconfirmed(history)) + len(pending.runners_up(history)) + _NEW_WINNERS
    # Each of the leader's changes is dropped in turn, and timed against it.
    seconds = 3 * costs.first_timing * changes + costs.confirmation * to_confirm + costs.range_profile
    seconds += costs.of_checks(len(pending.unchecked(history)) + _NEW_WINNERS)
    for_restart = min(_RESTART_SECONDS, 0.1 * time_limit)
    return min(for_restart + seconds, 0.5 * time_limit)


def _median(seconds: list[float], default: float) -> float:
    return statistics.median(seconds) if seconds else default
