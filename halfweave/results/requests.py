"""What a search can ask of a runner."""

import math
from collections.abc import Set
from typing import Literal, NamedTuple

from pydantic import ConfigDict, Field

from halfweave.core.frozen import Frozen
from halfweave.core.variants import Variant
from halfweave.problem.host.export import Export

from .measurement import Measurement


class MeasureRequest(Frozen):
    """Measure these variants. The runner may leave some out, if time runs short or one of them crashes."""

    variants: tuple[Variant, ...]
    confirm: bool = False
    screen: bool = False  # find their errors on a part, if the pass is long
    give_up: bool = False  # on one that proves slower than the original, before the end of a long pass
    give_up_beyond: float | None = None  # and on one whose error is growing, and has more than this loss
    thorough: bool = False  # with more rounds than the front gets, and more patience for a busy device
    front: tuple[tuple[float, float], ...] = ()  # losses and speedups; what is far behind them is timed briefly
    tuned_original: Variant | None = None  # to time them against as well
    against_itself: bool = False  # time even the original in pairs, which shows the machine's noise


class CheckRequest(Frozen):
    """Find these variants' errors on other inputs."""

    variants: tuple[Variant, ...]
    case: int | None  # its place among the summary's, or None for the campaign's own inputs


class CompareRequest(Frozen):
    """Time these variants against a rival, until it is clear whether they are as fast."""

    variants: tuple[Variant, ...]
    rival: Variant
    number: int  # of the rival


class RangeRequest(Frozen):
    """Find the ranges of the original's values."""

    on_part: bool = False  # if the pass is long


class FitRequest(Frozen):
    """Find the ranges that fitted formats are fitted to."""


Request = MeasureRequest | CheckRequest | CompareRequest | RangeRequest | FitRequest
Stopped = Literal["exhausted", "converged", "time"]


class Peers(NamedTuple):
    """The other workers that a campaign may have."""

    number: int = 0
    taken: Set[str] = frozenset()  # the ids of the variants that they are busy with

    @property
    def workers(self) -> int:
        """How many there are with this one."""
        return self.number + 1


ALONE = Peers()


class Proposal(NamedTuple):
    """What the scheduler wants done next."""

    request: Request | None = None
    seconds: float = math.inf  # the runner shortens its timing to fit, and gives up beyond it
    stopped: Stopped | None = None  # why there is no request


WAIT = Proposal()  # for other workers


class Outcome(NamedTuple):
    """What a request has brought for one variant."""

    measurement: Measurement
    export: Export | None = None  # none if it was told before, or the variant cannot be woven


class Measured(Frozen):
    """An `Outcome` as a worker sends it, and as a line of an archive has it."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    measurement: Measurement
    export: Export | None = Field(default=None, alias="shipment")  # none if it was sent before
