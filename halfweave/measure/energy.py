"""The energy of one pass: read from a meter, with an interval, or else estimated."""

import math
import statistics
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from halfweave.core.formats import DOUBLE, FLOAT, HALF

from .meters import Meter
from .work import MODEL, Energy, Work

_WINDOWS = 3  # of a thorough reading
_STUDENT = (4.303, 2.776, 2.447, 2.306, 2.228)  # the 97.5% quantile of t, after that many thorough readings

# Horowitz (ISSCC 2014), for 45 nm: 640 pJ for 32 bits from DRAM, and the mean of an addition and a multiplication.
# He gives none for double, so that repeats the step from half to float.
_PICOJOULES_OF_BYTE = 160
_PICOJOULES = {HALF: 0.75, FLOAT: 2.3, DOUBLE: 7.05}


def estimate(work: Work, original: Work, seconds: float, speedup: float, bandwidth: float) -> Energy:
    """`seconds` are the original's. The power that flows whatever is done is taken to equal that of busy memory."""

    def picojoules(done: Work, taken: float) -> float:
        operations = sum(_PICOJOULES[format_] * count for format_, count in done.operations.items())
        return _PICOJOULES_OF_BYTE * (bandwidth * taken + done.bytes) + operations

    return Energy(joules=None, ratio=picojoules(work, seconds / speedup) / picojoules(original, seconds), source=MODEL)


class Reading(NamedTuple):
    """Of some work, done once."""

    joules: float
    windows: int


class Pass(NamedTuple):
    """A pass starts by restoring its buffers, so that is metered alone too, and taken off."""

    whole: Reading
    restoring: Reading

    @property
    def joules(self) -> float:
        return self.whole.joules - self.restoring.joules


class Gauge:
    """Windows take long, so a reading of one borrows its spread from all the thorough ones before it."""

    def __init__(
        self, meter: Meter, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        """The device has to be idle."""
        self.meter = meter
        self._clock = clock
        self._spreads: list[float] = []  # variances, relative to the mean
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
        return Pass(self._reading(whole, _WINDOWS if thorough or not self._spreads else 1), self._restoring[layouts])

    def energy(self, own: Pass, original: Pass) -> Energy | None:
        """None if the meter shows nothing beyond restoring the buffers."""
        if not (own.joules > 0 and original.joules > 0):
            return None
        ratio, reach = own.joules / original.joules, self._reach(own)
        both = 0 if own is original else math.hypot(reach, self._reach(original))
        return Energy(
            joules=own.joules,
            joules_low=own.joules * max(1 - reach, 0),
            joules_high=own.joules * (1 + reach),
            ratio=ratio,
            ratio_low=ratio * max(1 - both, 0),
            ratio_high=ratio * (1 + both),
            source=self.meter.source,
            idle_watts=self.idle_watts,
        )

    def _reach(self, one: Pass) -> float:
        """Half of the interval's width, as a share of the value."""
        # Windows can agree by chance, while each of their ends is up to a period old.
        spread = max(statistics.fmean(self._spreads), (self.meter.period / self.meter.seconds) ** 2 / 6)
        variance = sum(spread * reading.joules**2 / reading.windows for reading in one)
        return _STUDENT[min(len(self._spreads), len(_STUDENT)) - 1] * math.sqrt(variance) / one.joules

    def _reading(self, work: Callable[[], object], windows: int) -> Reading:
        # Until then, the meter still shows what went before.
        self._repeat(work, self.meter.period)
        values = [self._window(work) for _ in range(windows)]
        if min(values) <= 0:  # the counter was reset, or stands still
            return Reading(math.nan, windows)
        mean = statistics.fmean(values)
        if windows > 1:
            self._spreads.append(statistics.variance(values) / mean**2)
        return Reading(mean, windows)

    def _window(self, work: Callable[[], object]) -> float:
        repeats: list[int] = []
        return self.meter.during(lambda: repeats.append(self._repeat(work, self.meter.seconds))) / repeats[0]

    def _repeat(self, work: Callable[[], object], seconds: float) -> int:
        end, repeats = self._clock() + seconds, 0
        while not repeats or self._clock() < end:
            work()
            repeats += 1
        return repeats
