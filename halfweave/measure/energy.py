"""The energy of one pass: read from a meter, with an interval, or else estimated."""

import math
import statistics
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from halfweave.core.formats import FORMATS

from .meters import Meter
from .work import MODEL, Energy, Work

_WINDOWS = 3  # of a thorough reading
_STUDENT = (4.303, 2.776, 2.447, 2.306, 2.228)  # the 97.5% quantile of t, after that many thorough readings

# Horowitz (ISSCC 2014), for 45 nm: 640 pJ for 32 bits from DRAM, and the mean of an addition and a multiplication.
# He gives none for double, so that repeats the step from half to float.
_PICOJOULES_OF_BYTE = 160
_PICOJOULES_BY_BITS = {16: 0.75, 32: 2.3, 64: 7.05}


def estimate(work: Work, original: Work, seconds: float, speedup: float, bandwidth: float) -> Energy:
    """A variant's energy over the original's, which takes `seconds`.

    The power that flows whatever is done is taken to equal that of busy memory.
    """

    def picojoules(done: Work, taken: float) -> float:
        operations = sum(_picojoules_of_operation(format_) * count for format_, count in done.operations.items())
        return _PICOJOULES_OF_BYTE * (bandwidth * taken + done.bytes) + operations

    return Energy(joules=None, ratio=picojoules(work, seconds / speedup) / picojoules(original, seconds), source=MODEL)


def _picojoules_of_operation(format_: str) -> float:
    """An operation costs what the narrowest unit that holds its format does."""
    return _PICOJOULES_BY_BITS[min(bits for bits in _PICOJOULES_BY_BITS if bits >= FORMATS[format_].bits)]


class Reading(NamedTuple):
    """The energy of doing some work once, as the mean of some windows of time."""

    joules: float
    windows: int


class Pass(NamedTuple):
    """The readings of a pass. It starts by restoring its buffers, so that is metered alone too, and taken off."""

    whole: Reading
    restoring: Reading

    @property
    def joules(self) -> float:
        return self.whole.joules - self.restoring.joules


class Gauge:
    """Reads passes with a meter, and gives their energies intervals.

    Windows take long, so a reading of a single one borrows its variance from all the thorough readings before it.
    """

    def __init__(
        self, meter: Meter, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        """The device has to be idle."""
        self.meter = meter
        self._clock = clock
        self._variances: list[float] = []  # of the thorough readings, relative to their means
        self._restoring: dict[Hashable, Reading] = {}
        started = clock()
        self.idle_watts = meter.during(lambda: sleep(meter.seconds)) / (clock() - started)

    @property
    def is_slow(self) -> bool:
        return self.meter.seconds > 0.5

    def read(
        self, layouts: Hashable, restore: Callable[[], None], whole: Callable[[], object], *, thorough: bool
    ) -> Pass:
        if layouts not in self._restoring:
            self._restoring[layouts] = self._reading(restore, 1)
        windows = _WINDOWS if thorough or not self._variances else 1
        return Pass(self._reading(whole, windows), self._restoring[layouts])

    def energy(self, variant: Pass, original: Pass) -> Energy | None:
        """A variant's energy, or None if the meter shows nothing beyond restoring the buffers."""
        if not (variant.joules > 0 and original.joules > 0):
            return None
        ratio = variant.joules / original.joules
        margin = self._margin(variant)
        ratio_margin = 0 if variant is original else math.hypot(margin, self._margin(original))
        return Energy(
            joules=variant.joules,
            joules_low=variant.joules * max(1 - margin, 0),
            joules_high=variant.joules * (1 + margin),
            ratio=ratio,
            ratio_low=ratio * max(1 - ratio_margin, 0),
            ratio_high=ratio * (1 + ratio_margin),
            source=self.meter.source,
            idle_watts=self.idle_watts,
        )

    def _margin(self, pass_: Pass) -> float:
        """Half of the interval's width, as a share of the value."""
        # Windows can agree by chance, while each of their ends is up to a period old.
        relative_variance = max(statistics.fmean(self._variances), (self.meter.period / self.meter.seconds) ** 2 / 6)
        variance = sum(relative_variance * reading.joules**2 / reading.windows for reading in pass_)
        return _STUDENT[min(len(self._variances), len(_STUDENT)) - 1] * math.sqrt(variance) / pass_.joules

    def _reading(self, work: Callable[[], object], windows: int) -> Reading:
        # Until then, the meter still shows what went before.
        self._repeat(work, self.meter.period)
        values = [self._window(work) for _ in range(windows)]
        if min(values) <= 0:  # the counter was reset, or stands still
            return Reading(math.nan, windows)
        mean = statistics.fmean(values)
        if windows > 1:
            self._variances.append(statistics.variance(values) / mean**2)
        return Reading(mean, windows)

    def _window(self, work: Callable[[], object]) -> float:
        """The joules of doing the work once."""
        repeats = 0

        def fill_window() -> None:
            nonlocal repeats
            repeats = self._repeat(work, self.meter.seconds)

        joules = self.meter.during(fill_window)
        return joules / repeats

    def _repeat(self, work: Callable[[], object], seconds: float) -> int:
        """Do the work at least once and for at least this long, and count how often that was."""
        end = self._clock() + seconds
        repeats = 0
        while not repeats or self._clock() < end:
            work()
            repeats += 1
        return repeats
