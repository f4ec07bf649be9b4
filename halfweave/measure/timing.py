"""Time variants against the original, and say how sure the ratio is."""

import math
import random
import statistics
import time
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from halfweave.core.frozen import Frozen

# Fewer pairs cannot give a 95% interval for their median.
FEWEST_PAIRS = 6
EARLY_PAIRS = 3  # after which a hopeless variant is dropped
_STUDENT = 4.303  # the 97.5% quantile of t, for that many
TURN_SECONDS = 0.06  # even for the fastest, since filling the caches again costs each turn a millisecond or two
# What more samples do not remove: a stretch is not the whole pass, and each turn starts with other caches.
DOUBT_OF_STRETCH, _DOUBT_OF_TURNS = 0.04, 0.02
# More for each factor of e. Large speedups come from caches and short launches, on which such things weigh most.
_DOUBT_OF_GAIN = 0.05
BIAS_OF_PASSES = 0.002  # on a very steady machine, a kernel can stay this far from itself for all rounds


class Interval(Frozen):
    """An estimate, with the ends of its 95% interval."""

    value: float
    low: float
    high: float


EQUAL = Interval(value=1, low=1, high=1)


class Effort(NamedTuple):
    """How long to time."""

    seconds: float  # for each variant
    fewest: int  # rounds
    most: int

    def rounds(self, seconds_each: float, time_limit: float = math.inf) -> int:
        """An even count, fixed before the timing starts: stopping when an interval looks good would bias it."""
        wanted = min(max(self.seconds / seconds_each, self.fewest), self.most, time_limit / seconds_each)
        return max(2 * int(wanted / 2), FEWEST_PAIRS)


FIRST_TIMING = Effort(0.015, FEWEST_PAIRS, 20)
CONFIRMATION = Effort(0.05, 18, 100)
THOROUGH = Effort(0.4, 18, 100)  # for the one variant that a user asks about, and for a leader's second timing
# Six passes of a short kernel are over within one disturbance, and would settle a comparison by it.
WITH_RIVAL = Effort(0.04, FEWEST_PAIRS, 24)  # before the first look at the intervals

_MOST_PAIRS_WITH_RIVAL = 96
# An interval settles a comparison if it lies this far from 1 on one side, or inside the wider limits on both.
_APART = 0.01
_ALIKE_FROM, _ALIKE_TO = 0.975, 1.04

Times = list[list[float]]  # of each run, round by round


def time_rounds(
    runs: Sequence[Callable[[], float]], rounds: int, hopeless: Callable[[Times], Collection[int]] | None = None
) -> Times:
    """Time each run once a round. Every second round is the one before it backwards, so drift favours none.

    `hopeless` is asked once, early on, for the positions of those that need not go on.
    """
    times: Times = [[] for _ in runs]
    order = list(range(len(runs)))
    shuffle = random.Random(len(runs)).shuffle
    for number in range(rounds):
        if number == EARLY_PAIRS and hopeless:
            dropped = hopeless(times)
            order = [position for position in order if position not in dropped]
        if len(order) == 1 and len(runs) > 1:  # nothing is left to compare with
            break
        if number % 2:
            order.reverse()
        else:
            shuffle(order)
        for position in order:
            times[position].append(runs[position]())
    return times


def against_rival(
    rival: Callable[[], float], runs: Sequence[Callable[[], float]], rounds: int, deadline: float = math.inf
) -> tuple[list[Interval], list[float]]:
    """Each run's speedup over the rival, and the rival's times.

    After the first `rounds`, more follow while it is open whether a variant is slower, as fast or faster.
    Stopping by the intervals biases them, so they only choose among variants, and are never reported.
    """
    ratios: list[list[float]] = [[] for _ in runs]
    rival_times: list[float] = []
    undecided = list(range(len(runs)))
    while undecided:
        started = time.monotonic()
        of_rival, *others = time_rounds([rival, *(runs[position] for position in undecided)], rounds)
        for position, own in zip(undecided, others, strict=True):
            ratios[position] += [before / after for before, after in zip(of_rival, own, strict=True)]
        rival_times += of_rival
        done, now = len(rival_times), time.monotonic()
        seconds_to_double = (now - started) * done / rounds
        if done >= _MOST_PAIRS_WITH_RIVAL or now + seconds_to_double > deadline:
            break
        undecided = [position for position in undecided if _is_open(median_interval(ratios[position]))]
        rounds = min(done, _MOST_PAIRS_WITH_RIVAL - done)
    return list(map(median_interval, ratios)), rival_times


def _is_open(speedup: Interval) -> bool:
    is_slower, is_faster = speedup.high < 1 - _APART, speedup.low > 1 + _APART
    is_equal = _ALIKE_FROM < speedup.low <= 1 <= speedup.high < _ALIKE_TO
    return not (is_slower or is_faster or is_equal)


def median_interval(values: Sequence[float]) -> Interval:
    """The median, between the two order statistics that hold it with 95% or more, whatever the distribution."""
    ordered, count = sorted(values), len(values)
    if count < FEWEST_PAIRS:
        raise ValueError(f"an interval needs {FEWEST_PAIRS} values")
    # Values are dropped from each end while the binomial tail that this opens stays within 2.5%.
    dropped = 0
    tail = 1 + count
    while tail / 2**count <= 0.025:
        dropped += 1
        tail += math.comb(count, dropped + 1)
    return Interval(value=statistics.median(ordered), low=ordered[dropped], high=ordered[-1 - dropped])


def speedup_of_sums(baseline: Sequence[float], variant: Sequence[float]) -> Interval:
    """The speedup of whole passes, from the times of the turns that they were made in."""
    count, speedup = len(variant), sum(baseline) / sum(variant)
    residuals = [before - speedup * after for before, after in zip(baseline, variant, strict=True)]
    # Parts of a pass may really gain more than others. Neighbours' differences leave most of that out of the noise.
    variance = statistics.fmean((second - first) ** 2 for first, second in pairwise(residuals)) / 2
    # Such a variance has about two thirds of the usual degrees of freedom. This is within 3% of t's quantile for them.
    freedom = 2 * (count - 1) / 3
    student = 1.96 + 2.4 / freedom + 4 / freedom**2
    margin = student * math.sqrt(variance * count) / sum(baseline)
    return widened(Interval(value=speedup, low=speedup / (1 + margin), high=speedup * (1 + margin)), _DOUBT_OF_TURNS)


def widened(interval: Interval, doubt: float) -> Interval:
    """With room for a further relative error, which is independent of the noise."""
    doubt += _DOUBT_OF_GAIN * abs(math.log(interval.value))
    below = math.hypot(math.log(interval.value / interval.low), doubt)
    above = math.hypot(math.log(interval.high / interval.value), doubt)
    return Interval(value=interval.value, low=interval.value / math.exp(below), high=interval.value * math.exp(above))


def with_margin(interval: Interval, share: float) -> Interval:
    """With both ends moved outwards by this share, for a bias that adds to the noise."""
    return Interval(value=interval.value, low=interval.low / (1 + share), high=interval.high * (1 + share))


def speedup_of(baseline: Sequence[float], variant: Sequence[float]) -> Interval:
    """The speedup, from the times of the rounds that both took part in."""
    ratios = [before / after for before, after in zip(baseline, variant, strict=False)]
    if len(ratios) != EARLY_PAIRS:
        return median_interval(ratios)
    # So few need an assumption: that their logarithms are normal.
    logarithms = [math.log(ratio) for ratio in ratios]
    centre = statistics.fmean(logarithms)
    margin = _STUDENT * statistics.stdev(logarithms) / math.sqrt(EARLY_PAIRS)
    low = min(math.exp(centre - margin), *ratios)
    high = max(math.exp(centre + margin), *ratios)
    return Interval(value=statistics.median(ratios), low=low, high=high)
