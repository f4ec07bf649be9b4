"""Time a variant against the original, and say how sure the ratio is."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..space import Frozen

# Fewer pairs cannot give a 95% interval for their median.
FEWEST_PAIRS = 6


class Interval(Frozen):
    value: float
    low: float
    high: float


class Effort(NamedTuple):
    seconds: float
    fewest: int
    most: int

    def pairs(self, seconds_each: float, ceiling: float = math.inf) -> int:
        """Fixed before the timing starts: stopping when the interval looks good would bias it."""
        wanted = min(max(self.seconds / seconds_each, self.fewest), self.most, ceiling / seconds_each)
        return max(2 * int(wanted / 2), FEWEST_PAIRS)


FIRST_LOOK = Effort(0.06, FEWEST_PAIRS, 20)
CONFIRMATION = Effort(0.4, 18, 100)


def time_pairs(original: Callable[[], float], variant: Callable[[], float], pairs: int) -> list[tuple[float, float]]:
    """Each pair's two times. They take turns to go first, so drift and a warm cache favour neither."""
    samples = []
    for pair in range(pairs):
        if pair % 2:
            of_variant = variant()
            samples.append((original(), of_variant))
        else:
            samples.append((original(), variant()))
    return samples


def median_interval(values: Sequence[float]) -> Interval:
    """The median, between the two order statistics that hold it with 95% or more, whatever the distribution."""
    ordered, count = sorted(values), len(values)
    if count < FEWEST_PAIRS:
        raise ValueError(f"an interval needs {FEWEST_PAIRS} values")
    dropped, tail = 0, 1
    while (tail := tail + math.comb(count, dropped + 1)) * 40 <= 2**count:
        dropped += 1
    return Interval(value=statistics.median(ordered), low=ordered[dropped], high=ordered[-1 - dropped])


def speedup_of(samples: Sequence[tuple[float, float]]) -> Interval:
    return median_interval([original / variant for original, variant in samples])
