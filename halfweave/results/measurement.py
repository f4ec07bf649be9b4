"""What a runner finds out about one variant."""

from typing import Literal

from pydantic import Field

from halfweave.core.frozen import Frozen
from halfweave.core.ranges import Fit, Range
from halfweave.core.variants import Variant
from halfweave.measure.disagreement import Disagreement
from halfweave.measure.operating import OperatingPoint
from halfweave.measure.passes import ErrorSoFar
from halfweave.measure.pictures import Picture
from halfweave.measure.spread import Spread
from halfweave.measure.timing import Interval
from halfweave.measure.work import Energy, Work
from halfweave.transforms.parameters import Tried, without
from halfweave.transforms.registry import TIMED_APART

from .program import Trial

Status = Literal["ok", "nonfinite", "out_of_bounds", "build_failed", "does_not_fit", "crashed", "timed_out"]
# Whole passes in rounds; a short stretch that stands for the pass; or whole passes that take turns, a piece at a time.
TimedOn = Literal["passes", "stretch", "turns"]
Metrics = dict[str, dict[str, float]]  # by output, then by metric
MOST_CONFIRMATIONS = 2
_SURE_GAIN = 1.1  # is not put down to noise, however wide its interval
_OPTIONAL_STAGES = [
    name for name, types in TIMED_APART.items() if all(type_.tried is not Tried.ALWAYS for type_ in types)
]


class Worst(Frozen):
    """The element that is furthest off, in the output that decides the error."""

    output: str
    index: tuple[int, ...]
    got: int | float
    reference: int | float


class Transfer(Frozen):
    """The seconds that a host spends on the buffers around one pass."""

    convert: float
    upload: float
    download: float

    @property
    def seconds(self) -> float:
        return self.convert + self.upload + self.download


class Protection(Frozen):
    """What happened to the matrix products of one pass."""

    products: int
    injected: int = 0  # flipped bits
    faults: int = 0  # elements that were further off than rounding can take them
    replaced: int = 0  # those, and the others that were off by more than their line's threshold
    repeats: int = 0  # of a whole product
    unseen: float | None = None  # a single fault that is not corrected is under this share of the result's RMS
    mending_seconds: float | None = None  # for one injected fault


class Ranges(Frozen):
    """The range of each site's values."""

    of_sites: dict[str, Range] = {}
    problem: str | None = None  # why they are not known
    ran_out: bool = False  # of time, so a later search may try again
    share: float = 1  # of the pass, that they were found on
    cost: float = 0  # seconds of running that


class Evaluation(Frozen):
    """How a variant did on one set of inputs."""

    status: Status
    message: str | None = None
    error: float | None = None
    outputs: Metrics = Field(default_factory=dict)  # the metric that counts for each; all, once it is confirmed
    # Of each output that starts from data: its error over that of leaving it untouched.
    shares_of_change: dict[str, float] = Field(default_factory=dict)
    against_original: bool = False  # in place of the default reference
    bounds_checked: bool = False
    bounds_problem: str | None = None  # why they cannot be
    worst: Worst | None = None
    # Of each output, if they have budgets of their own, which decide among them.
    worst_of_each: dict[str, Worst] = Field(default_factory=dict)
    spreads: dict[str, Spread] = Field(default_factory=dict)  # of the worst outputs, once a variant is confirmed
    timeout: float | None = None  # that it ran into
    cost: float = 0  # seconds of working time
    disagreement: Disagreement | None = None  # only of the original, on other inputs

    @property
    def share_of_change(self) -> float | None:
        return max(self.shares_of_change.values(), default=None)


class Check(Evaluation):
    """How a variant did on other inputs than the search's."""

    case: str  # its fingerprint


class Comparison(Frozen):
    """A variant's timing against a rival for `best`, in the same rounds."""

    rival: str
    number: int  # of the rival, among those that a search has had
    speedup: Interval | None  # None if the device was busy, or one of the two failed


class Measurement(Variant, Evaluation):
    """A variant with all that is known of it."""

    emulated: bool = False  # its half arithmetic is, or the whole device
    # The share of the pass that its status and error are from, if that is not all of it. Such figures only steer.
    screened_on: float | None = None
    first_errors: tuple[ErrorSoFar, ...] = ()  # from its screening, on a sample of the outputs
    gave_up: Literal["error", "time"] | None = None  # what ended a run that was meant to be whole
    growth: tuple[ErrorSoFar, ...] = ()
    reused: bool = False  # from an earlier search, and this one has at most timed it again
    timed_on: TimedOn | None = "passes"  # None on an emulated device
    seconds: float | None = None
    kernel_seconds: dict[str, float] = Field(default_factory=dict)
    original_seconds: float | None = None  # in the same rounds
    samples: tuple[float, ...] = ()  # the seconds of each round
    original_samples: tuple[float, ...] = ()
    speedup: Interval | None = None
    tuned_original: str | None = None  # the id of the variant that `speedup_over_tuned` is against
    speedup_over_tuned: Interval | None = None
    # Of a confirmed variant with transformations: what `formats` give alone, and then each of the stages on top.
    speedup_from: dict[str, Interval] = Field(default_factory=dict)
    # Of a confirmed variant with other changes too: its speedup over the same changes in the original's formats.
    speedup_of_precision: Interval | None = None
    speedup_from_stretch: bool = False  # those were timed on a stretch of the pass
    energy: Energy | None = None
    work: Work | None = None
    confirmed: bool = False  # timed in fresh rounds of this run, after it was picked
    confirmations: int = 0  # how often
    busy: bool = False  # the device was, while it was timed
    comparisons: tuple[Comparison, ...] = ()
    launches: dict[str, int] = Field(default_factory=dict)  # of each kernel, in a pass
    pairs: int | None = None
    buffer_bytes: int | None = None
    transfer: Transfer | None = None
    operating_point: OperatingPoint | None = None  # right after it was timed
    protection: Protection | None = None
    pictures: dict[str, Picture] = Field(default_factory=dict)  # of the outputs, once it is confirmed
    checks: tuple[Check, ...] = ()
    program: Trial | None = None
    ranges: Ranges | None = None  # only of the original
    fit: Fit | None = None  # likewise

    @property
    def variant(self) -> Variant:
        return self.with_parameters({})

    @property
    def is_screened(self) -> bool:
        return self.screened_on is not None

    @property
    def gain(self) -> float:
        """Its speedup as one number, or 0 if it has none."""
        return self.speedup.value if self.speedup else 0

    @property
    def clearly_faster(self) -> bool:
        return self.speedup is not None and self.speedup.low > 1

    @property
    def ineffective_transformation(self) -> str | None:
        """Its last transformation, if that showed no clear gain. Earlier ones may be needed by what comes on top."""
        stages = [name for name in _OPTIONAL_STAGES if name in self.speedup_from]
        if not stages:
            return None
        share = self.speedup_from[stages[-1]]
        return stages[-1] if share.low <= 1 and share.value < _SURE_GAIN else None

    @property
    def without_ineffective_transformation(self) -> Variant:
        return (
            without(self, *TIMED_APART[self.ineffective_transformation])
            if self.ineffective_transformation
            else self.variant
        )

    @property
    def whole_seconds(self) -> float | None:
        return self.seconds + self.transfer.seconds if self.seconds and self.transfer else None

    def after(self, earlier: "Measurement | None") -> "Measurement":
        """A new timing leaves the checks as they are."""
        return self.model_copy(update={"checks": earlier.checks}) if earlier and not self.checks else self

    def check_on(self, fingerprint: str) -> Check | None:
        return next((check for check in self.checks if check.case == fingerprint), None)
