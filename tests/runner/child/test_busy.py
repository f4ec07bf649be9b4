"""A busy device is noticed. Here the passes' times are made up, but for the last tests, which load the cores."""

import itertools
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from halfweave.measure.timing import WITH_RIVAL, against_rival, speedup_of, time_rounds
from halfweave.runner.child import lock
from halfweave.runner.child.timing.busy import BusyWatch
from tests.recommending.campaigns import kernel, tuned
from tests.support import SILENT


class Gpu:
    """Another program has it at the moments for which `is_taken` is true, and a pass then takes three times as long."""

    def __init__(self, is_taken):
        self.now, self.is_taken = 0, is_taken
        self.watch = BusyWatch(is_cpu=False, clock=lambda: self.now)

    def run(self, seconds):
        seconds *= 3 if self.is_taken(self.now) else 1
        self.now += seconds
        return seconds

    def timed(self, patience=4):
        batch = self.watch.batch(patience)
        runs = [batch.steady(lambda: self.run(0.01), is_original=True), batch.steady(lambda: self.run(0.005))]
        times = time_rounds(runs, 40)
        return speedup_of(*times), batch.was_busy(times[0])


def test_a_quiet_device_costs_no_pass_more():
    gpu = Gpu(lambda _: False)
    speedup, busy = gpu.timed()
    assert (speedup.value, busy, gpu.now) == (2, False, pytest.approx(40 * 0.015))


def test_a_burst_is_waited_out():
    speedup, busy = Gpu(lambda now: 0.2 < now < 3).timed()
    assert (speedup.low, speedup.high, busy) == (2, 2, False)


def test_a_load_that_stays_is_given_up_on_after_the_patience():
    gpu = Gpu(lambda now: now > 0.2)
    _, busy = gpu.timed(patience=1)
    assert busy
    assert 1 < gpu.now < 4


def test_a_load_that_comes_and_goes_from_the_start_shows_in_the_spread():
    turns = itertools.cycle([0.01, 0.03])
    batch = BusyWatch(is_cpu=False).batch(0)
    assert batch.was_busy([batch.steady(turns.__next__, is_original=True)() for _ in range(6)])


def test_rounds_against_a_rival_go_on_only_for_a_variant_that_is_too_close_to_call():
    counts = [0, 0]

    def counting(position, times):
        def run():
            counts[position] += 1
            return next(times)

        return run

    slow, close = itertools.repeat(2), itertools.cycle([0.9, 1.15])
    (of_slow, of_close), _ = against_rival(lambda: 1, [counting(0, slow), counting(1, close)], 6)
    assert (of_slow.value, counts) == (0.5, [6, 96])
    assert of_close.low < 1 < of_close.high


def test_a_disturbance_of_a_few_milliseconds_does_not_settle_a_comparison():
    disturbed = itertools.chain([0.0011] * 8, itertools.repeat(0.001))
    (speedup,), _ = against_rival(lambda: 0.001, [disturbed.__next__], WITH_RIVAL.rounds(0.001))
    assert speedup.value == 1


@contextmanager
def loaded_cores():
    with ExitStack() as stack:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(process.kill)
        yield


@pytest.mark.slow
@pytest.mark.quiet
def test_under_a_load_that_never_lets_up_no_speedup_is_proven_and_that_is_said_first(desk):
    source = kernel("__global const double *x, __global double *out", "out[i] = exp(x[i]) * sin(x[i]);")
    buffers = {"x": {"shape": 2**20, "init": "1 + i / 2**20"}, "out": 2**20}
    search = {"formats": ["double", "float"], "vectorize": False, "cheap_math": False}
    campaign = desk.campaign_file(source, buffers, size=2**20, search=search)
    with loaded_cores():
        results = tuned(campaign)
    assert (results["best"], results["busy"]) == (results["original"], True)
    assert results["variants"][results["candidate"]]["not_proven"] == "busy"
    assert results["verdict"].startswith("The device stayed busy with other programs, or was throttled, so no speedup")

    again = tuned(campaign)
    assert (again["variants"][again["best"]]["formats"]["x"], again["busy"]) == ("float", False)


@pytest.mark.slow
@pytest.mark.quiet
def test_waiting_for_the_device_says_for_whom(desk):
    campaign = desk.campaign_file(kernel("__global float *out", "out[i] = 1;"), {"out": 1})
    command = [sys.executable, "-m", "halfweave", "run", campaign, "--device", "cpu"]
    with ExitStack() as held:
        held.enter_context(lock.exclusive("cpu", SILENT))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as waiting:
            told = waiting.stderr.readline()
            held.close()
            waiting.communicate()
    assert told.startswith("Waiting for the device, which is in use by ")
    assert f", process {os.getppid()} of the user " in told
    assert waiting.returncode == 0
