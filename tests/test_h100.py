"""The code for GPUs, on what an H100 was recorded to answer. recorded/h100 has the files."""

import json
import random
import statistics
import threading
from itertools import pairwise
from types import SimpleNamespace

import pyopencl as cl
import pytest

from halfweave.backends.errors import ContextCorrupted, LaunchFailed
from halfweave.backends.opencl.devices import pci_address
from halfweave.backends.opencl.errors import device_error
from halfweave.measure.meters import SteppingCounter
from halfweave.measure.timing import speedup_of, time_rounds
from halfweave.runner.child.timing.short_passes import sampler, with_timer_step
from tests.support import ROOT

FOLDER = ROOT / "tests" / "recorded" / "h100"
DEVICE, LAUNCHES, COUNTER = (
    json.loads((FOLDER / f"{name}.json").read_text()) for name in ("device", "launches", "counter")
)


def test_its_address_is_the_one_that_nvml_knows_it_by():
    board = SimpleNamespace(type=cl.device_type.GPU, **DEVICE["opencl"])
    assert f"0000{pci_address(board)}" == DEVICE["nvml_bus_id"]


def test_its_refusals_are_told_from_a_broken_context():
    assert {type(device_error(SimpleNamespace(code=code))) for code in DEVICE["refusals"].values()} == {LaunchFailed}
    assert isinstance(device_error(SimpleNamespace(code=DEVICE["after_a_stray_access"])), ContextCorrupted)


def drawing_from(nanoseconds, choose):
    def run():
        kernel.kernel_seconds = {"k": 1e-9 * choose(nanoseconds)}
        return kernel.kernel_seconds["k"]

    kernel = SimpleNamespace(run=run)
    run()
    return sampler(kernel, LAUNCHES["timer_step"])


@pytest.mark.parametrize(("before", "after"), [("100", "100"), ("1000", "100"), ("3000", "1000"), ("100000", "10000")])
def test_intervals_cover_the_ratio_of_its_mean_times(before, after):
    times, step = [LAUNCHES["nanoseconds_by_rounds"][rounds] for rounds in (before, after)], LAUNCHES["timer_step"]
    truth, covered = statistics.fmean(times[0]) / statistics.fmean(times[1]), 0
    for seed in range(100):
        choose = random.Random(seed).choice
        samples = time_rounds([drawing_from(own, choose) for own in times], 18)
        speedup = with_timer_step(speedup_of(*samples), statistics.median(samples[1]), step)
        covered += speedup.low <= truth <= speedup.high
    assert covered >= 90


class RecordedCounter(SteppingCounter):
    source = "recorded"
    _BETWEEN_POLLS = 0

    def __init__(self):
        self.readings = iter(COUNTER["readings"])
        self.now = self.millijoules = 0
        self.has_ended = threading.Event()

    def joules(self):
        try:
            self.now, self.millijoules = next(self.readings)
        except StopIteration:
            self.has_ended.set()
        return self.millijoules / 1e3


def test_two_steps_of_its_counter_resolve_the_power_although_a_reading_takes_milliseconds():
    counter = RecordedCounter()
    with counter.steps(lambda: counter.now) as steps:
        counter.has_ended.wait()
    assert statistics.median(b.moment - a.moment for a, b in pairwise(steps)) == pytest.approx(counter.period, rel=0.02)

    def watts_in(phase):
        inside = [step for step in steps if phase["start"] + 2 * counter.period < step.moment < phase["end"]]
        return [(b.joules - a.joules) / (b.moment - a.moment) for a, b in zip(inside, inside[2:], strict=False)]

    idle, streaming, computing = map(watts_in, COUNTER["phases"][:3])
    assert idle == pytest.approx([COUNTER["idle_watts_by_power_reading"]] * len(idle), rel=0.01)
    for watts in (streaming, computing):
        assert len(watts) >= 10
        assert max(watts) / min(watts) < 1.03
