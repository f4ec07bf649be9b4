"""The energy of one pass by a meter, with an interval.

A meter is far slower than a pass, so it is read over a window of many. Such a window also holds the restoring of the
buffers, which gets windows of its own and is taken off, and gaps between launches, which count as idle.
"""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .meters import Meter
from .work import Energy

_FIRST_WINDOWS = 4  # of the original, from which the noise is first known
_MOST_PAIRS, _NARROW_ENOUGH = 3, 0.05
_LEAST_NOISE = 0.005  # of a window. A few may agree more closely by chance.
# The 97.5% quantile of t, for the noise from so many differences between neighbouring windows.
_STUDENT = {3: 3.8, 4: 3.2, 5: 2.9, 6: 2.7, 8: 2.5, 12: 2.3, 24: 2.1}


class Load(NamedTuple):
    """What is metered."""

    layouts: Hashable  # restoring takes the same for all that have these
    restore: Callable[[], None]
    run: Callable[[], float]  # restores the buffers too, and gives its kernels' seconds
    share_of_pass: float = 1  # that a run does


class _Window(NamedTuple):
    """The means for doing some work once."""

    joules: float
    above_idle: float  # of those joules
    device_seconds: float


class _Joules(NamedTuple):
    value: float
    error: float  # its standard error, for a noise of 1 in each window


class Gauge:
    """A variant's windows lie between the original's, so that a drift, as from heat, favours neither."""

    def __init__(
        self, meter: Meter, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        """The device has to be idle."""
        self.meter = meter
        self._clock = clock
        self._of_original: list[_Window] = []
        self._of_restoring: defaultdict[Hashable, list[_Window]] = defaultdict(list)
        self._original_read_at = -math.inf
        span = meter.span_of(lambda: sleep(0.01), clock)
        self.idle_watts = span.joules / (span.end - span.start)

    @property
    def is_slow(self) -> bool:
        return self.meter.period > 0.01

    def least_seconds(self) -> float:
        """About how long the next variant takes, if its passes are short."""
        windows = 4 if self._of_original else 2 * _FIRST_WINDOWS + 3
        return windows * (self.meter.seconds + 2 * self.meter.period)

    def of_original(self, original: Load) -> Energy | None:
        """None if the meter shows nothing beyond restoring the buffers."""
        self._start(original)
        return self._energy(self._joules(self._of_original, original), None)

    def of_variant(self, variant: Load, original: Load, deadline: float, *, paired: bool) -> Energy | None:
        """Unless it is `paired`, it is set against the original's earlier windows."""
        self._start(original)
        if not paired:
            windows = [self._window(variant.run)]
            return self._energy(self._joules(windows, variant), self._joules(self._of_original, original))
        if self._clock() - self._original_read_at > self.meter.seconds:
            self._read_original(original)
        first, windows = len(self._of_original) - 1, []
        while True:
            started = self._clock()
            windows.append(self._window(variant.run))
            if len(self._of_restoring[variant.layouts]) < len(windows):
                self._read_restoring(variant)
            self._read_original(original)
            energy = self._energy(self._joules(windows, variant), self._joules(self._of_original[first:], original))
            is_wide = energy is None or (energy.ratio_high or 0) > energy.ratio * (1 + _NARROW_ENOUGH)
            has_time = self._clock() + (self._clock() - started) < deadline
            if not (is_wide and has_time and len(windows) < _MOST_PAIRS):
                return energy

    def _start(self, original: Load) -> None:
        while len(self._of_original) < _FIRST_WINDOWS:
            if len(self._of_original) % 2:
                self._read_restoring(original)
            self._read_original(original)

    def _read_original(self, original: Load) -> None:
        self._of_original.append(self._window(original.run))
        self._original_read_at = self._clock()

    def _read_restoring(self, load: Load) -> None:
        def restore() -> float:
            load.restore()
            return 0

        self._of_restoring[load.layouts].append(self._window(restore))

    def _window(self, work: Callable[[], float]) -> _Window:
        ends, device_seconds = [self._clock()], []

        def counted() -> None:
            device_seconds.append(work())
            ends.append(self._clock())

        span = self.meter.span_of(counted, self._clock)
        first, last = np.interp([span.start, span.end], ends, range(len(ends)))
        repeats = float(last - first)
        above_idle = span.joules - self.idle_watts * (span.end - span.start)
        return _Window(span.joules / repeats, above_idle / repeats, statistics.fmean(device_seconds))

    def _joules(self, windows: Sequence[_Window], load: Load) -> _Joules:
        if not self._of_restoring[load.layouts]:
            self._read_restoring(load)
        whole, restoring = _mean(windows), _mean(self._of_restoring[load.layouts])
        value = whole.above_idle - restoring.above_idle + self.idle_watts * whole.device_seconds
        variance = whole.joules**2 / len(windows) + restoring.joules**2 / len(self._of_restoring[load.layouts])
        # The idle power is from a single window, and is what the gaps between launches are taken off at.
        variance += (whole.joules - restoring.joules - value) ** 2
        return _Joules(value / load.share_of_pass, math.sqrt(variance) / load.share_of_pass)

    def _margin(self) -> float:
        """Half the width of a single window's interval, as a share of its joules."""

        def own_joules(window: _Window) -> float:
            return window.above_idle + self.idle_watts * window.device_seconds

        differences = [
            (own_joules(second) - own_joules(first)) / first.joules for first, second in pairwise(self._of_original)
        ]
        noise = math.sqrt(statistics.fmean(difference**2 for difference in differences) / 2)
        student = min(quantile for count, quantile in _STUDENT.items() if count <= len(differences))
        return student * max(noise, _LEAST_NOISE)

    def _energy(self, own: _Joules, original: _Joules | None) -> Energy | None:
        """With no `original`, it is the original's own."""
        if own.value <= 0 or (original and original.value <= 0):
            return None
        margin = self._margin()
        share = margin * own.error / own.value
        ratio, ratio_share = 1.0, 0.0
        if original:
            ratio, ratio_share = own.value / original.value, math.hypot(share, margin * original.error / original.value)
        return Energy(
            joules=own.value,
            joules_low=own.value * max(1 - share, 0),
            joules_high=own.value * (1 + share),
            ratio=ratio,
            ratio_low=ratio * max(1 - ratio_share, 0),
            ratio_high=ratio * (1 + ratio_share),
            source=self.meter.source,
            idle_watts=self.idle_watts,
        )


def _mean(windows: Sequence[_Window]) -> _Window:
    return _Window(*map(statistics.fmean, zip(*windows, strict=True)))
