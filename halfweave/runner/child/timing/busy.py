"""Notice from a campaign's own passes that other programs are using the device, and time around that.

On a processor, Linux tells how long the passes' threads have waited for a core. That also shows a load which never
lets up, under which all times are steady and twice too long. On any device, the original's times show it.
"""

import math
import os
import statistics
import time
from bisect import insort
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

Run = Callable[[], float]  # makes a pass, and gives its seconds on the device

_THREADS = "/proc/self/task"
# A pass is disturbed if its threads have waited for this share of the cores' time, and for longer than a wake-up takes.
_SHARE_WAITED, _LEAST_WAIT = 0.12, 5e-4
_CALM_SECONDS = 0.02  # that have to follow, since a wait is only counted once it is over
# Or if it takes this many times the usual. Waking a processor's threads can by itself double a short pass.
_SLOWER_ON_GPU, _SLOWER_ON_CPU = 1.25, 2.5
_TIMER_SECONDS = 2e-5  # on top of that
_FEWEST_FOR_USUAL = 8
_WAITS_FOR_A_PASS = 3  # seconds that may go into waiting for each that went into timing, beyond the patience
_MOST_DISTURBED = 0.25  # of the passes that count; a median is proof against fewer


def _seconds_waited_for_cores() -> float:
    """It is read after every pass, and pathlib would take longer than a short one."""
    nanoseconds = 0
    with suppress(OSError):
        for thread in os.listdir(_THREADS):  # noqa: PTH208
            with suppress(OSError), open(f"{_THREADS}/{thread}/schedstat", "rb", 0) as file:  # noqa: PTH123
                nanoseconds += int(file.read(100).split()[1])
    return nanoseconds / 1e9


class BusyWatch:
    """It watches all of a session's timings, and learns the original's usual time from them."""

    def __init__(
        self,
        *,
        is_cpu: bool,
        is_throttled: Callable[[], bool] = lambda: False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.clock = clock
        self.is_throttled = is_throttled
        self._is_cpu = is_cpu
        self._slower = _SLOWER_ON_CPU if is_cpu else _SLOWER_ON_GPU
        self._cores = len(os.sched_getaffinity(0))
        self._original_times: list[float] = []  # its undisturbed times, sorted
        self._readings = self._read()
        self.has_given_up = False

    def batch(self, patience: float, most: float = math.inf) -> "WatchedBatch":
        """It waits for `patience` seconds, and for longer while it gets on, but never for more than `most`."""
        self._readings = self._read()
        return WatchedBatch(self, patience, most)

    def lacked_cores(self) -> bool:
        """Whether this process has had to wait for cores since the last call."""
        before, self._readings = self._readings, self._read()
        seconds, used, waited = (now - then for now, then in zip(self._readings, before, strict=True))
        # Threads that only wait for each other leave no time to anyone else.
        lost = min(waited, seconds * self._cores - used)
        return lost > max(_SHARE_WAITED * seconds * self._cores, _LEAST_WAIT)

    def is_slow_for_original(self, seconds: float) -> bool:
        if len(self._original_times) < _FEWEST_FOR_USUAL:
            return False
        return self.is_much_slower(self._original_times[len(self._original_times) // 4], seconds)

    def note_original(self, seconds: float) -> None:
        insort(self._original_times, seconds)

    def is_much_slower(self, usual: float, seconds: float) -> bool:
        return seconds > self._slower * usual + _TIMER_SECONDS

    def _read(self) -> tuple[float, float, float]:
        """The time, this process's use of the cores, and its wait for them."""
        waited = _seconds_waited_for_cores() if self._is_cpu else 0
        return self.clock(), time.process_time(), waited


class WatchedBatch:
    """The rounds of one timing batch, in which a disturbed pass is made again."""

    def __init__(self, watch: BusyWatch, patience: float, most: float) -> None:
        self._watch = watch
        self._patience = patience
        self._most = most
        self._calm_from = -math.inf
        self._useful_seconds = self._wasted_seconds = 0.0
        self._passes = self._disturbed = 0

    def steady(self, run: Run, *, is_original: bool = False) -> Run:
        """The same, but it repeats a pass until that is undisturbed, or the patience is used up."""
        return partial(self._timed, run, is_original)

    @property
    def was_disturbed(self) -> bool:
        return self._disturbed > _MOST_DISTURBED * self._passes

    def was_busy(self, baseline: Sequence[float]) -> bool:
        """`baseline` has the times of the one that ran in every round."""
        fast, _, slow = statistics.quantiles(baseline, n=4, method="inclusive")
        return self.was_disturbed or self._watch.is_much_slower(fast, slow)

    def _timed(self, run: Run, is_original: bool) -> float:
        watch = self._watch
        while True:
            started = watch.clock()
            seconds = run()
            ended = watch.clock()
            if watch.is_throttled() or watch.lacked_cores() or (is_original and watch.is_slow_for_original(seconds)):
                self._calm_from = ended + _CALM_SECONDS
            elif started >= self._calm_from or (ended - started > _CALM_SECONDS and ended >= self._calm_from):
                self._passes += 1
                self._useful_seconds += ended - started
                if is_original:
                    watch.note_original(seconds)
                return seconds
            self._wasted_seconds += ended - started
            if self._wasted_seconds > min(self._patience + _WAITS_FOR_A_PASS * self._useful_seconds, self._most):
                watch.has_given_up = True
                self._passes += 1
                self._disturbed += 1
                return seconds
