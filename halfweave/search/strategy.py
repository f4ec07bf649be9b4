"""What every strategy has in common: the original first, and a front that is timed again before the end."""

import math
import statistics
from abc import ABC, abstractmethod
from typing import NamedTuple

from ..measure.timing import CONFIRMATION, FEWEST_PAIRS
from ..results import History, Stopped
from ..space import Space, Variant

_RESTART_SECONDS = 1.5  # of a runner, after a variant that hangs or crashes


class Request(NamedTuple):
    variant: Variant
    confirm: bool = False
    seconds: float = math.inf  # the runner shortens its timing to fit, and gives up beyond it
    against_itself: bool = False  # time even the original in pairs, which shows the machine's noise


class Proposal(NamedTuple):
    requests: tuple[Request, ...] = ()
    stopped: Stopped | None = None  # why there are none


class Strategy(ABC):
    """The history is the only state. A strategy may cache what it derives from it, and nothing else."""

    def __init__(self, *, native_half: bool) -> None:
        self.native_half = native_half

    @abstractmethod
    def explore(self, space: Space, history: History, seconds: float, seed: int) -> Variant | Stopped:
        """A variant that is not in the history, or why there is none. `seconds` are left for exploring."""

    def propose(self, space: Space, history: History, seconds_left: float, seed: int) -> Proposal:
        if space.original not in history:
            return Proposal((Request(space.original, confirm=True),))
        first_look, confirmation = costs(history)
        reserve = 0.0
        if seconds_left < math.inf:
            # Confirming a flattered variant lets others onto the front, and they need their turn too.
            reserve = _RESTART_SECONDS + confirmation * (1.5 * len(history.unconfirmed) + 2)
            worked = sum(one.cost for one in history.latest.values())
            reserve = min(reserve, 0.5 * (worked + seconds_left))
        found = self.explore(space, history, seconds_left - reserve, seed)
        if isinstance(found, Variant):
            if seconds_left - reserve > 1.5 * first_look:
                return Proposal((Request(found, seconds=seconds_left - reserve),))
            found = "time"
        waiting = history.unconfirmed
        if not waiting or seconds_left < 1.5 * first_look:
            return Proposal(stopped=found)
        return Proposal((Request(waiting[0].variant, confirm=True, seconds=seconds_left),))


def costs(history: History) -> tuple[float, float]:
    """The working time that a first look at a variant takes, and that a confirmation takes."""
    others = [one for one in history.working if one.key != history.original_id]
    looks, confirmations = ([one.cost for one in others if one.confirmed == kind] for kind in (False, True))
    pair = 2 * (history.latest[history.original_id].seconds or 0)
    first_look = statistics.median(looks or [0.1 + FEWEST_PAIRS * pair])
    guess = first_look + max(CONFIRMATION.seconds, CONFIRMATION.fewest * pair)
    return first_look, statistics.median(confirmations or [guess])
