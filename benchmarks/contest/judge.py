"""Fronts are judged on figures from one fresh run, so that no tuner is credited with its own lucky timings."""

import math
import os
import random
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import moocore

from halfweave.core.devices import Device
from halfweave.core.variants import Variant
from halfweave.results.fronts import undominated
from halfweave.results.measurement import Measurement
from halfweave.results.requests import MeasureRequest
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .problem import Contest, Trial

SLOWEST = 0.5
# On a logarithmic axis, an error of zero has to stand somewhere. The first is double's rounding. The second leaves
# out the seven decades where any front is just the original, which makes the same shortfall count for more.
ZEROS = (1e-16, 1e-9)
_BATCH = 32
_AS_GOOD = 0.99

Course = Sequence[tuple[float, list[Variant]]]  # each new front, with the moment when the tuner had it


def device() -> Device:
    with Runner() as runner:
        return runner.choose_device(os.environ.get("HALFWEAVE_DEVICE"))


def front_of(trials: Iterable[Trial], budget: float) -> list[Variant]:
    """The front by the tuner's own figures, up to ten times the budget, where the hypervolume ends."""
    return undominated([(trial.error, trial.seconds, trial.variant) for trial in trials if trial.error < 10 * budget])


def fronts_over_time(trials: Sequence[Trial], budget: float) -> Iterator[tuple[float, list[Variant]]]:
    kept: list[Trial] = []
    for trial in trials:
        front = front_of([*kept, trial], budget)
        if trial.variant in front:
            kept = [earlier for earlier in kept if earlier.variant in front] + [trial]
            yield trial.at, front


def measure_all(runner: Runner, variants: Sequence[Variant]) -> Iterator[Measurement]:
    """When a variant crashes or times out, the runner leaves out the rest of its batch, so ask for those again."""
    waiting = {variant.key: variant for variant in variants}
    while waiting:
        batch = tuple(waiting.values())[:_BATCH]
        for outcome in runner.measure(MeasureRequest(variants=batch, confirm=True)):
            del waiting[outcome.measurement.key]
            yield outcome.measurement


class Judge:
    def __init__(self, contest: Contest, fronts: Iterable[Iterable[Variant]], repeats: int = 4) -> None:
        self._contest = contest
        self.errors: dict[str, float] = {}
        speedups = defaultdict(list)
        by_id = {variant.key: variant for front in ([contest.space.original], *fronts) for variant in front}
        variants = list(by_id.values())
        with Runner() as runner:
            campaign = contest.campaign(vectorize=True, cheap_math=True)
            runner.prepare(runner.load(Target.at(campaign), os.environ.get("HALFWEAVE_DEVICE")))
            for repeat in range(repeats):
                random.Random(repeat).shuffle(variants)
                for measurement in measure_all(runner, variants):
                    if measurement.error is not None:
                        self.errors[measurement.key] = measurement.error
                        speedups[measurement.key].append(measurement.gain)
        self._speedups = {key: statistics.median(gains) for key, gains in speedups.items()}

    def volume(self, front: Iterable[Variant], zero: float = ZEROS[0]) -> float:
        """A front's hypervolume. Every front gets the original for free."""
        keys = {variant.key for variant in (self._contest.space.original, *front)} & self.errors.keys()
        points = [(math.log10(max(self.errors[key], zero)), -self._speedups[key]) for key in keys]
        return float(moocore.hypervolume(points, ref=(math.log10(10 * self._contest.budget), -SLOWEST)))

    def first_moment_with(self, volume: float, course: Course) -> float:
        """When a tuner first had a front with nearly this hypervolume. Any closer, and chance would decide."""
        return next((moment for moment, front in course if self.volume(front) >= _AS_GOOD * volume), math.inf)

    def best(self, front: Iterable[Variant]) -> float:
        """The highest speedup within the budget."""
        within = (variant.key for variant in front if self.errors.get(variant.key, math.inf) <= self._contest.budget)
        return max((self._speedups[key] for key in within), default=1)
