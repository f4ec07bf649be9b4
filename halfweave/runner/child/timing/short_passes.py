"""Passes that last only a few steps of the device's timer. A sample of one is the mean of several."""

import math
import statistics

from halfweave.measure.timing import Interval, with_margin

from .busy import Run
from .candidates import Timed

_STEPS_IN_SAMPLE = 100


def repeats_of(timed: Timed, timer_step: float) -> int:
    """How many passes make a sample, by its last one."""
    if not timed.kernel_seconds:  # a stretch that has not run yet, which lasts milliseconds
        return 1
    seconds = max(sum(timed.kernel_seconds.values()), timer_step, 1e-9)
    return max(math.ceil(_STEPS_IN_SAMPLE * timer_step / seconds), 1)


def sample_seconds(timed: Timed, timer_step: float) -> float:
    """On the host's clock."""
    return timed.pass_seconds * repeats_of(timed, timer_step)


def sampler(timed: Timed, timer_step: float) -> Run:
    repeats = repeats_of(timed, timer_step)
    if repeats == 1:
        return timed.run
    return lambda: statistics.fmean(timed.run() for _ in range(repeats))


def with_timer_step(speedup: Interval, seconds: float, timer_step: float) -> Interval:
    """With room for half a step in both samples, since the median of whole steps is no finer however many there are."""
    share = timer_step / max(seconds, _STEPS_IN_SAMPLE * timer_step, 1e-9)
    return with_margin(speedup, share)
