"""What the steps of a search take, judged by those so far, and what to keep back for its end."""

import math
import statistics
from typing import NamedTuple

from halfweave.measure.timing import CONFIRMATION, FEWEST_PAIRS
from halfweave.results.history import History
from halfweave.results.simpler import count_changes

_RESTART_SECONDS = 1.5  # of a runner, after a variant that hangs or crashes
_BUILD_SECONDS = 0.1  # a guess, until there is a measured one
# A batch shares one build. It is also what an interruption loses, and how long a model goes without news.
_BATCH_SECONDS, _SMALLEST_BATCH, LARGEST_BATCH = 4.0, 12, 32
_CHECKS_TO_SET_UP = 5  # making other inputs and their reference takes about as long as this many checks


class Costs(NamedTuple):
    """Working time, for one variant."""

    look: float
    confirmation: float
    check: float  # on all other inputs
    trace: float

    @classmethod
    def of(cls, history: History) -> "Costs":
        original = history.latest[history.original_id]
        others = [one for one in history.working if one is not original]
        looks, confirmations = ([one.cost for one in others if one.confirmed == kind] for kind in (False, True))
        one_pass = original.seconds or 0
        look = statistics.median(looks[-100:] or [_BUILD_SECONDS + 2 * FEWEST_PAIRS * one_pass])
        guess = CONFIRMATION.seconds + look * CONFIRMATION.fewest / FEWEST_PAIRS
        checks = [
            [check.cost for one in history.working if (check := one.check_on(case.fingerprint))]
            for case in history.summary.cases
        ]
        return cls(
            look=look,
            confirmation=statistics.median(confirmations or [guess]),
            check=sum(statistics.median(costs or [look]) for costs in checks),
            trace=0 if original.ranges else 5 * look,
        )

    def checking(self, count: int) -> float:
        return self.check * (count + _CHECKS_TO_SET_UP)

    @property
    def batch(self) -> int:
        return min(max(int(_BATCH_SECONDS / max(self.look, 1e-3)), _SMALLEST_BATCH), LARGEST_BATCH)


def reserve_for_end(history: History, costs: Costs, ceiling: float) -> float:
    """Confirming flattered variants lets others onto the front, and they need their turn too."""
    if ceiling == math.inf:
        return 0
    contenders = len(history.unconfirmed) + len(history.runners_up)
    # Each of the leader's changes is dropped in turn, and timed against it.
    changes = sum(count_changes(history.summary.space, history.leader)) if history.leader else 0
    simplifying = 3 * costs.look * changes
    ending = simplifying + costs.confirmation * (contenders + 4) + costs.trace
    ending += costs.checking(len(history.unchecked) + 4)
    return min(min(_RESTART_SECONDS, 0.1 * ceiling) + ending, 0.5 * ceiling)
