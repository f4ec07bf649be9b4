"""What timing on a GPU takes: a coarse timer, a clock that changes, and a large cache. The times here are simulated."""

import math
import random
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from halfweave.measure.timing import speedup_of, time_rounds
from halfweave.runner.child.device import OpenDevice
from halfweave.runner.child.parts.stretch import Stretch
from halfweave.runner.child.timing.busy import BusyWatch
from halfweave.runner.child.timing.short_passes import repeats_of, sampler, with_timer_step
from halfweave.runner.child.timing.throttling import ThrottleWatch

STEP, NOMINAL_MHZ = 1e-6, 1980


class Gpu:
    """Its timer moves every microsecond, and its kernels' times follow its clock."""

    def __init__(self, seed, mhz_at=lambda _: NOMINAL_MHZ):
        self.random, self.now, self.mhz_at = random.Random(seed), 0, mhz_at
        throttle = ThrottleWatch(lambda: mhz_at(self.now), NOMINAL_MHZ, lambda: self.now)
        self.watch = BusyWatch(is_cpu=False, is_throttled=throttle.is_throttled, clock=lambda: self.now)

    def kernel(self, seconds):
        def run():
            start = self.now + self.random.uniform(1e-4, 2e-4)
            self.now = start + seconds * NOMINAL_MHZ / self.mhz_at(start) * self.random.gauss(1, 0.001)
            timed.kernel_seconds = {"k": STEP * (math.floor(self.now / STEP) - math.floor(start / STEP))}
            return timed.kernel_seconds["k"]

        timed = SimpleNamespace(run=run)
        run()
        return timed

    def timed(self, before, after, rounds=40):
        batch = self.watch.batch(4)
        times = time_rounds([batch.steady(sampler(self.kernel(seconds), STEP)) for seconds in (before, after)], rounds)
        return with_timer_step(speedup_of(*times), after, STEP), times, batch.was_busy(times[0])


def ramping(now):
    return min(345 + 8000 * now, NOMINAL_MHZ)


@pytest.mark.parametrize(("before", "after"), [(5.4e-6, 5e-6), (12.3e-6, 11.5e-6), (130.3e-6, 110.7e-6), (5e-3, 4e-3)])
def test_intervals_cover_the_truth_with_a_coarse_timer_and_a_rising_clock(before, after):
    speedups = [Gpu(seed, ramping).timed(before, after)[0] for seed in range(100)]
    assert sum(speedup.low <= before / after <= speedup.high for speedup in speedups) >= 90
    assert sum(speedup.low > 1 for speedup in speedups) >= 90


@pytest.mark.parametrize(("seconds", "step", "repeats"), [(7e-6, 1e-6, 15), (0, 1e-6, 100), (1e-3, 1e-6, 1), (0, 0, 1)])
def test_a_sample_lasts_a_hundred_steps_of_the_timer(seconds, step, repeats):
    assert repeats_of(SimpleNamespace(kernel_seconds={"k": seconds}), step) == repeats


def test_a_stretch_is_never_repeated():
    stretch = Stretch(mock.Mock(), [mock.Mock()], mock.Mock(), {})
    assert repeats_of(stretch, 1e-9) == repeats_of(stretch, STEP) == 1


def test_samples_at_a_throttled_clock_are_dropped():
    gpu = Gpu(0, lambda now: 900 if 0.1 < now < 0.6 else NOMINAL_MHZ)
    _, times, busy = gpu.timed(4e-3, 2e-3)
    assert (max(times[0]), max(times[1]), busy) == (pytest.approx(4e-3, rel=0.01), pytest.approx(2e-3, rel=0.01), False)


def test_a_board_that_is_held_at_a_low_clock_is_timed_there():
    speedup, _, busy = Gpu(0, lambda _: 900).timed(4e-3, 2e-3)
    assert (speedup.value, busy) == (pytest.approx(2, rel=0.01), False)


@pytest.mark.parametrize(("search", "last_filled"), [({}, 2**23), ({"warm_caches": True}, 64)])
def test_twice_a_gpus_cache_is_written_after_restoring_unless_the_data_is_warm(lab, monkeypatch, search, last_filled):
    context, filled = lab.device.context, []
    fill = context.fill
    monkeypatch.setattr(OpenDevice, "is_cpu", False)
    monkeypatch.setattr(context, "cache_bytes", lambda: 2**22)
    monkeypatch.setattr(context, "fill", lambda *given: (filled.append(given[2]), fill(*given)))
    monkeypatch.delitem(vars(lab.device), "_flush_buffer", raising=False)
    source = "__kernel void k(__global float *out) { out[get_global_id(0)] += 2; }"
    outputs = lab.campaign(source, {"out": 16}, size=16, search=search).run()
    vars(lab.device).pop("_flush_buffer", None)
    assert filled[-1] == last_filled
    np.testing.assert_array_equal(outputs["out"], np.full(16, 2))
