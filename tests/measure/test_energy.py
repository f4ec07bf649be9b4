"""The meters here are constructed, and so is their time; no figure is a real energy."""

import math
import random
import threading
import time
from contextlib import contextmanager

import pytest

from halfweave.measure.energy import estimate
from halfweave.measure.gauge import Gauge, Load
from halfweave.measure.meters import Step, SteppingCounter
from halfweave.measure.work import Energy, Work
from halfweave.results.history import History
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.timing.energies import Energies
from tests.measure.test_meters import zone
from tests.report import made_up
from tests.support import CASES, SILENT, halfweave, halfweave_json

IDLE_WATTS = 40


class Board(SteppingCounter):
    """Its counter moves ten times a second, at moments known to 2 ms. Its power wanders by 2%, and rises with heat."""

    source = "constructed"

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now, self.used, self.level, self.seen = self.random.random(), 0, 1, []
        self.gauge = Gauge(self, lambda: self.now, lambda seconds: self.draw(IDLE_WATTS, seconds))

    def draw(self, watts, seconds):
        watts *= 1 + 0.002 * self.now
        end = self.now + seconds
        while (step := (math.floor(self.now / self.period + 1e-9) + 1) * self.period) <= end:
            self.used += watts * self.level * (step - self.now)
            self.now, self.level = step, self.random.gauss(1, 0.02)
            self.seen.append(Step(step - self.random.uniform(0, 0.002), self.used))
        self.used += watts * self.level * (end - self.now)
        self.now = end

    def joules(self):
        raise NotImplementedError

    @contextmanager
    def steps(self, clock):
        self.seen = []
        yield self.seen

    def load(self, watts, seconds, gap=0.001):
        def restore():
            self.draw(200, seconds / 4)

        def run():
            restore()
            self.draw(IDLE_WATTS, gap)
            self.draw(watts, seconds)
            return seconds

        return Load(seconds, restore, run)

    def energy(self, variant, original):
        return self.gauge.of_variant(variant, original, math.inf, paired=True)


def in_100_trials(watts, seconds, gap=0.001):
    """Against an original of 300 W for 5 ms."""
    boards = map(Board, range(100))
    return [board.energy(board.load(watts, seconds, gap), board.load(300, 0.005, gap)) for board in boards]


@pytest.mark.parametrize("gap", [0, 0.005])
def test_intervals_cover_the_truth_although_the_counter_moves_slowly_and_the_device_waits_for_the_host(gap):
    found = in_100_trials(250, 0.002, gap)
    assert sum(energy.joules_low <= 0.5 <= energy.joules_high for energy in found) >= 90
    assert sum(energy.ratio_low <= 1 / 3 <= energy.ratio_high for energy in found) >= 90
    for energy in found:
        assert energy.ratio_high < 0.45
        assert abs(energy.joules - 0.5) < 0.075
        assert 37 < energy.idle_watts < 43


def test_a_saving_of_15_percent_shows_and_none_is_claimed_where_there_is_none():
    assert sum(energy.ratio_at_most < 1 for energy in in_100_trials(255, 0.005)) >= 90
    assert sum(energy.ratio_at_most < 1 for energy in in_100_trials(250, 0.006)) <= 10


def test_a_counter_that_is_reset_gives_no_figure():
    board = Board(0)
    original = board.load(300, 0.01)

    def reloading_the_driver():
        board.draw(300, 0.1)
        board.used /= 4
        return 0.1

    with pytest.raises(OSError, match="reset"):
        board.energy(original._replace(run=reloading_the_driver), original)


class Failing(SteppingCounter):
    """It shows 100 W in real time, until its driver goes away."""

    source, is_gone = "constructed", False

    def joules(self):
        if self.is_gone:
            raise OSError("the GPU has fallen off the bus")
        return 100 * self.period * math.floor(time.monotonic() / self.period)


def test_a_span_runs_from_one_step_of_the_counter_to_another():
    span = Failing().span_of(lambda: time.sleep(0.003), time.monotonic)
    assert span.joules >= 20
    assert span.joules % 10 == pytest.approx(0, abs=1e-3) or span.joules % 10 == pytest.approx(10)


@pytest.mark.slow
def test_a_meter_that_fails_in_the_middle_of_a_run_costs_only_the_energy(lab):
    meter = Failing()
    energies = Energies(meter, None)
    loaded = lab.campaign("__kernel void k(__global float *out) { *out = 1; }", {"out": 1})
    builds = Builds(lab.device.context)
    original = Executable("it", loaded.woven(), loaded.problem.plan, builds, loaded.memory(), SILENT)
    threading.Timer(0.2, setattr, (meter, "is_gone", True)).start()
    assert energies.measured(None, original, math.inf, SILENT, thorough=True) is None
    assert original.checked_outputs()["out"][()] == [1]


def test_an_estimate_follows_the_documented_formula():
    original, variant = Work(bytes=8000, operations={"double": 10**5}), Work(bytes=2000, operations={"float": 10**5})
    found = estimate(variant, original, seconds=1e-6, speedup=2, bandwidth=1e10)
    assert found.ratio == pytest.approx((160 * (5000 + 2000) + 2.3e5) / (160 * (10000 + 8000) + 7.05e5))
    assert (found.joules, found.source, found.ratio_low) == (None, "model", None)


@pytest.mark.slow
def test_without_a_meter_every_export_says_that_energy_is_estimated(tmp_path):
    campaign = CASES / "gemm" / "fixed_scalars.toml"
    files = [tmp_path / f"out{ending}" for ending in (".html", ".csv", ".t4.json")]
    results = halfweave_json("tune", campaign, *(word for file in files for word in ("--save", file)))
    assert {(variant["energy"]["joules"], variant["energy"]["source"]) for variant in results["variants"]} == {
        (None, "model")
    }
    assert "no RAPL counters" in results["device"]["no_meter"]
    for file, words in zip(files, ("Estimated energy ratio", ",model,", "estimated_relative_energy"), strict=True):
        assert words in file.read_text()
    assert "estimated energy" in halfweave("tune", campaign).stdout


@pytest.fixture
def ten_watts(desk):
    """The environment in which a processor's meter shows that, whatever it does."""
    counter, stop = zone(desk.folder / "powercap", "intel-rapl:0", "package-0"), threading.Event()

    def draw():
        started = time.monotonic()
        while not stop.wait(0.002):
            counter.with_name("next").write_text(str(int((time.monotonic() - started) * 1e7) % 10**9))
            counter.with_name("next").replace(counter)

    threading.Thread(target=draw).start()
    yield {"HALFWEAVE_POWERCAP_DIR": str(desk.folder / "powercap")}
    stop.set()


SPIN = "__kernel void k(__global float *out) { for (int j = 0; j < 999999; j++) *out = *out * 0.5f + j % 3; }"


@pytest.mark.slow
@pytest.mark.quiet
def test_a_meter_gives_an_energy_front(desk, ten_watts):
    campaign = desk.campaign_file(SPIN, {"out": 1}, search={"strategy": "exhaustive"})
    report = desk.folder / "report.html"
    results = halfweave_json("tune", campaign, "--report", report, env=ten_watts)
    original = next(variant for variant in results["variants"] if variant["id"] == results["original"])
    assert (original["energy"]["ratio"], original["energy"]["source"]) == (1, "rapl")
    for energy in (variant["energy"] for variant in results["variants"]):
        assert 0 <= energy["joules_low"] < energy["joules"] < energy["joules_high"]
        assert energy["idle_watts"] is not None
    assert any(variant["on_energy_front"] for variant in results["variants"])
    assert "Energy ratio (rapl)" in report.read_text()
    assert "by rapl, which shows" in halfweave("run", campaign, env=ten_watts).stdout


@pytest.mark.slow
@pytest.mark.quiet
def test_a_long_pass_is_metered_on_a_stretch_and_scaled_to_the_whole(desk, ten_watts):
    steps = [{"for": "t", "range": [0, 150], "steps": [{"kernel": "k", "args": ["out"], "global": 1}]}]
    variant = halfweave_json(
        "run", desk.campaign_file(SPIN, {"out": 1}, steps=steps), "--set", "*=double", env=ten_watts
    )
    assert variant["energy"]["from_stretch"]
    assert variant["energy"]["joules"] == pytest.approx(10 * variant["seconds"], rel=0.5)


def test_the_front_claims_no_saving_that_the_interval_does_not_show():
    def metered(formats, error, ratio, reach):
        energy = Energy(joules=ratio, ratio=ratio, ratio_low=ratio - reach, ratio_high=ratio + reach, source="made up")
        return made_up.variant(formats, error, 1, ratio).model_copy(update={"energy": energy})

    original = metered("double double double", 0, 1, 0)
    unclear, clear = metered("float double double", 1e-8, 0.8, 0.3), metered("float float double", 1e-7, 0.9, 0.05)
    history = History(made_up.results().summary, {entry.key: entry for entry in (original, unclear, clear)})
    assert history.energy_front == [original, clear]
