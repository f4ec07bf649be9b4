"""What is known about a campaign, from its outline to its measurements, and the results document."""

import statistics
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from .campaign.model import Search
from .campaign.quality import Goal, Quality
from .measure.timing import Interval
from .search.fronts import undominated
from .space import Frozen, Space, Variant

FORMAT = 1

Status = Literal["ok", "nonfinite", "build_failed", "crashed", "timed_out"]
Stopped = Literal["exhausted", "converged", "time"]


class Outline(Frozen):
    """What parsing tells, with no device."""

    name: str
    space: Space
    sources: tuple[str, ...]
    kernel_files: tuple[str, ...]  # the sources and their headers
    data_files: tuple[str, ...] = ()
    aspect: str | None = None  # its file; a stock aspect has none
    quality: Quality = Field(default_factory=Quality)
    search: Search = Field(default_factory=Search)
    warnings: tuple[str, ...] = ()

    def progress(self, measured: int, worked: float) -> float:
        """A share from 0 to 1, by whichever end is nearer: the space's or the time's."""
        planned = self.space.size * max(len(self.space.arithmetics), 1)
        return min(max(measured / planned, worked / self.search.ceiling), 0.99)

    @property
    def files(self) -> tuple[str, ...]:
        """All that the campaign file names."""
        return (*self.kernel_files, *filter(None, [self.aspect]), *self.data_files)


class Device(Frozen):
    name: str
    driver: str
    platform: str
    kind: Literal["gpu", "cpu", "other"]
    number: int  # its place in this machine's list
    double: bool | None = None
    native_half: bool | None = None
    half_access: str | None = None  # the fastest correct spelling
    meter: str | None = None
    no_meter: str | None = None  # why there is none
    problem: str | None = None  # why it does not work

    @property
    def model(self) -> str:
        """Measurements from devices of one model can stand side by side."""
        return f"{self.name} ({self.platform} {self.driver})"

    def document(self) -> dict[str, Any]:
        return self.model_dump(exclude={"problem", "number"})

    def answers_to(self, wish: str) -> bool:
        if wish.isdecimal() and len(wish) < 3:
            return int(wish) == self.number
        # PoCL's platform has its long name.
        words = f"{self.model} {self.kind} {'pocl' * ('Portable Computing' in self.platform)}"
        return wish.lower() in words.lower()


class Setup(Frozen):
    """A campaign as one device sees it."""

    outline: Outline
    device: Device


class Energy(Frozen):
    joules: float
    ratio: float
    source: str


class Measurement(Variant):
    status: Status
    message: str | None = None
    emulated: bool = False
    error: float | None = None
    outputs: dict[str, dict[str, float]] = {}  # the metric that counts for each; all metrics once confirmed
    seconds: float | None = None
    original_seconds: float | None = None  # in the same pairs
    speedup: Interval | None = None
    energy: Energy | None = None
    confirmed: bool = False  # timed in a fresh round of its own
    pairs: int | None = None
    buffer_bytes: int | None = None
    half_operations: bool = False  # half arithmetic makes a difference to this assignment
    cost: float = 0  # seconds of working time

    @property
    def variant(self) -> Variant:
        return Variant(formats=self.formats, arithmetic=self.arithmetic, parameters=self.parameters)

    @property
    def gain(self) -> float:
        return self.speedup.value if self.speedup else 0

    @property
    def clearly_faster(self) -> bool:
        return self.speedup is not None and self.speedup.low > 1

    def document(self) -> dict[str, Any]:
        return {"id": self.key, **self.model_dump(mode="json", exclude={"half_operations", "cost"})}


class History:
    """The latest measurement of each variant, in the order of their first ones."""

    def __init__(self, space: Space, goal: Goal, measurements: Iterable[Measurement] = ()) -> None:
        self._space = space
        self.goal = goal
        self.original_id = space.original.key
        self.latest = {measurement.key: measurement for measurement in measurements}

    def plus(self, measurement: Measurement) -> "History":
        return History(self._space, self.goal, [*self.latest.values(), measurement])

    def __contains__(self, variant: Variant) -> bool:
        return variant.key in self.latest

    @cached_property
    def working(self) -> list[Measurement]:
        return [measurement for measurement in self.latest.values() if measurement.status == "ok"]

    def loss(self, measurement: Measurement) -> float:
        return float("inf") if measurement.error is None else self.goal.loss(measurement.error)

    def within_budget(self, measurement: Measurement) -> bool:
        return measurement.error is not None and self.goal.met_by(measurement.error)

    @cached_property
    def front(self) -> list[Measurement]:
        return undominated([(self.loss(one), -one.gain, one) for one in self.working])

    @cached_property
    def energy_front(self) -> list[Measurement]:
        return undominated([(self.loss(one), one.energy.ratio, one) for one in self.working if one.energy])

    @cached_property
    def best(self) -> Measurement | None:
        eligible = [one for one in self.working if self.within_budget(one) and not one.emulated]
        faster = [one for one in eligible if one.clearly_faster]
        original = [one for one in eligible if one.key == self.original_id]
        return max(faster or original or eligible, key=lambda one: one.gain, default=None)

    @cached_property
    def reported(self) -> list[Measurement]:
        """The best, the fronts and the original: what users are shown first, the most important first."""
        members = sorted([*self.front, *self.energy_front], key=lambda one: (not self.within_budget(one), -one.gain))
        ordered = filter(None, [self.best, *members, self.latest.get(self.original_id)])
        return list({one.key: one for one in ordered}.values())

    @property
    def unconfirmed(self) -> list[Measurement]:
        return [one for one in self.reported if one.status == "ok" and not one.confirmed]


def sites_document(outline: Outline, *, with_space: bool = True) -> dict[str, Any]:
    space = outline.space
    return {
        "sites": [site.model_dump(mode="json", exclude={"literals"}) for site in space.sites],
        **({"space": space.size} if with_space else {}),
        "ties": [list(tie) for tie in space.ties],
        "private_sums": [sum_.model_dump(mode="json") for sum_ in space.sums],
        "warnings": list(outline.warnings),
    }


def _with_paired_original(space: Space, measurements: list[Measurement]) -> list[Measurement]:
    """The original is first timed alone, on a machine that may be cold, and that time would flatter the others'."""
    paired = [one.original_seconds for one in measurements if one.original_seconds is not None]
    if not paired:
        return measurements
    original, update = space.original.key, {"seconds": statistics.median(paired)}
    return [one.model_copy(update=update) if one.key == original and one.seconds else one for one in measurements]


class Results:
    def __init__(
        self,
        outline: Outline,
        device: Device | None,
        measurements: Iterable[Measurement],
        stopped: Stopped | None,
    ) -> None:
        self.outline = outline
        self.device = device
        self.stopped = stopped
        self.goal = outline.quality.goal
        self.history = History(outline.space, self.goal, _with_paired_original(outline.space, list(measurements)))

    @property
    def warnings(self) -> list[str]:
        hurried = len(self.history.unconfirmed) if self.stopped else 0
        note = f"the time ran out before {hurried} of the front's variants were timed again, so they may be flattered"
        return [*self.outline.warnings, *([note] if hurried else [])]

    def document(self) -> dict[str, Any]:
        history = self.history
        front, energy_front = ({one.key for one in members} for members in (history.front, history.energy_front))
        variants = [
            {
                **one.document(),
                "within_budget": history.within_budget(one),
                "on_front": key in front,
                "on_energy_front": key in energy_front,
            }
            for key, one in history.latest.items()
        ]
        return {
            "format": FORMAT,
            "name": self.outline.name,
            "device": self.device and self.device.document(),
            "quality": {**self.goal.model_dump(), "reference": self.outline.quality.reference},
            **sites_document(self.outline),
            "warnings": self.warnings,
            "stopped": self.stopped,
            "variants": variants,
            "original": history.original_id,
            "best": history.best and history.best.key,
        }
