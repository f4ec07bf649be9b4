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
from halfweave.results.requests import Timed
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .problem import Contest, Trial

SLOWEST = 0.5
# On a logarithmic axis, an error of zero has to stand somewhere. The first is double's rounding. The second leaves
# out the seven decades where any front is just the original, which makes the same shortfall count for more.
ZEROS = (1e-16, 1e-9)
_REPEATS, _BATCH = 4, 32


def device() -> Device:
    with Runner() as runner:
        return runner.choose_device(os.environ.get("HALFWEAVE_DEVICE"))


def front_of(trials: Iterable[Trial], budget: float) -> list[Variant]:
    """By the tuner's own figures, as far as it counts."""
    return undominated([(one.error, one.seconds, one.variant) for one in trials if one.error < 10 * budget])


def fronts_over_time(trials: Sequence[Trial], budget: float) -> Iterator[tuple[float, list[Variant]]]:
    """Each new front, with the moment when the tuner had it."""
    kept: list[Trial] = []
    for trial in trials:
        front = front_of([*kept, trial], budget)
        if trial.variant in front:
            kept = [one for one in (*kept, trial) if one.variant in front]
            yield trial.at, front


class Judge:
    def __init__(self, problem: Contest, fronts: Iterable[Iterable[Variant]]) -> None:
        self._problem = problem
        self.errors: dict[str, float] = {}
        speedups = defaultdict(list)
        variants = list({one.key: one for front in ([problem.space.original], *fronts) for one in front}.values())
        with Runner() as runner:
            runner.prepare(runner.load(Target.at(problem.campaign()), os.environ.get("HALFWEAVE_DEVICE")))
            for repeat in range(_REPEATS):
                random.Random(repeat).shuffle(variants)
                for start in range(0, len(variants), _BATCH):
                    for one, _ in runner.measure(Timed(variants=tuple(variants[start : start + _BATCH]), confirm=True)):
                        if one.error is not None:
                            self.errors[one.key] = one.error
                            speedups[one.key].append(one.gain)
        self._speedups = {key: statistics.median(gains) for key, gains in speedups.items()}

    def volume(self, front: Iterable[Variant], zero: float = ZEROS[0]) -> float:
        """Every front gets the original for free."""
        keys = {one.key for one in (self._problem.space.original, *front)} & self.errors.keys()
        points = [(math.log10(max(self.errors[key], zero)), -self._speedups[key]) for key in keys]
        return float(moocore.hypervolume(points, ref=(math.log10(10 * self._problem.budget), -SLOWEST)))

    def best(self, front: Iterable[Variant]) -> float:
        """The highest speedup within the budget."""
        within = (one.key for one in front if self.errors.get(one.key, math.inf) <= self._problem.budget)
        return max(map(self._speedups.__getitem__, within), default=1)
