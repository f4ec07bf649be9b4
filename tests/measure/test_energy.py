"""The meters here are constructed, and so is their time; no figure is a real energy."""

import math
import random
import threading
import time

import pytest

from halfweave.measure.energy import Gauge, estimate
from halfweave.measure.meters import Counter
from halfweave.measure.work import Work
from tests.measure.test_meters import zone
from tests.support import CASES, halfweave, halfweave_json


class Board(Counter):
    """Its counter moves ten times a second, and its power wanders by 2%."""

    source, seconds, period = "constructed", 1.0, 0.1

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now, self.used, self.shown, self.level = self.random.random(), 0, 0, 1
        self.gauge = Gauge(self, lambda: self.now, self.idle)

    def idle(self, seconds):
        for _ in range(1000):
            self.draw(40, seconds / 1000)

    def draw(self, watts, seconds):
        before, self.now = self.now, self.now + seconds
        self.used += watts * seconds * self.level
        if math.floor(self.now / self.period) > math.floor(before / self.period):
            self.shown, self.level = self.used, self.random.gauss(1, 0.02)

    def joules(self):
        return self.shown

    def read(self, watts, seconds):
        def restore():
            self.draw(100, 0.002)

        def whole_pass():
            restore()
            self.draw(watts, seconds)

        return self.gauge.read(seconds, restore, whole_pass, thorough=False)


def test_intervals_cover_the_truth_although_the_counter_moves_slowly():
    found = []
    for seed in range(100):
        board = Board(seed)
        original = board.read(300, 0.011)
        found.append(board.gauge.energy(board.read(250, 0.004), original))
    assert sum(energy.joules_low <= 1 <= energy.joules_high for energy in found) >= 95
    assert sum(energy.ratio_low <= 1 / 3.3 <= energy.ratio_high for energy in found) >= 95
    for energy in found:
        assert energy.ratio_high < 0.45
        assert abs(energy.joules - 1) < 0.15
        assert 35 < energy.idle_watts < 45


def test_a_counter_that_is_reset_gives_no_figure():
    board = Board(0)
    original = board.read(300, 0.01)

    def reloading_the_driver():
        board.draw(300, 0.7)
        board.used = board.shown = board.used / 2

    assert (
        board.gauge.energy(board.gauge.read(0.01, lambda: None, reloading_the_driver, thorough=False), original) is None
    )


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


@pytest.mark.slow
def test_a_meter_gives_an_energy_front(desk):
    counter, stop = zone(desk.folder / "powercap", "intel-rapl:0", "package-0"), threading.Event()

    def draw_ten_watts():
        started = time.monotonic()
        while not stop.wait(0.002):
            counter.with_name("next").write_text(str(int((time.monotonic() - started) * 1e7) % 10**9))
            counter.with_name("next").replace(counter)

    source = "__kernel void k(__global float *out) { for (int j = 0; j < 999999; j++) *out = *out * 0.5f + j % 3; }"
    campaign = desk.campaign_file(source, {"out": 1}, search={"strategy": "exhaustive"})
    threading.Thread(target=draw_ten_watts).start()
    try:
        report = desk.folder / "report.html"
        environment = {"HALFWEAVE_POWERCAP_DIR": str(desk.folder / "powercap")}
        results = halfweave_json("tune", campaign, "--report", report, env=environment)
        table = halfweave("run", campaign, env=environment).stdout
    finally:
        stop.set()
    original = next(variant for variant in results["variants"] if variant["id"] == results["original"])
    assert (original["energy"]["ratio"], original["energy"]["source"]) == (1, "rapl")
    for energy in (variant["energy"] for variant in results["variants"]):
        assert 0 <= energy["joules_low"] < energy["joules"] < energy["joules_high"]
        assert energy["idle_watts"] is not None
    assert any(variant["on_energy_front"] for variant in results["variants"])
    assert "Energy ratio (rapl)" in report.read_text()
    assert "by rapl, which shows" in table
