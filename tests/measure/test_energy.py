"""RAPL is read from a folder that stands in for the kernel's; no figure here is a real energy."""

import threading
import time

import pytest

from halfweave.measure.energy import NoMeter, Rapl, joules_of_pass
from tests.support import CASES, halfweave, halfweave_json


def zone(root, name, label, microjoules=0):
    (folder := root / name).mkdir(parents=True)
    for file, text in {"name": label, "energy_uj": microjoules, "max_energy_range_uj": 10**9}.items():
        (folder / file).write_text(f"{text}\n")
    return folder / "energy_uj"


def test_packages_add_up_and_wrap_and_their_parts_do_not_count(tmp_path):
    first = zone(tmp_path, "intel-rapl:0", "package-0", 999_000_000)
    second = zone(tmp_path, "intel-rapl:1", "package-1")
    others = [zone(tmp_path, "intel-rapl:0:0", "core"), zone(tmp_path, "intel-rapl:2", "psys")]
    meter = Rapl(tmp_path)
    for counter in (first, second, *others):
        counter.write_text("2000000\n")
    assert meter.joules() == 5


def test_a_machine_without_counters_says_why(tmp_path):
    with pytest.raises(NoMeter, match="no RAPL counters"):
        Rapl(tmp_path)


@pytest.mark.parametrize(("of_kernels", "wanted"), [(3, 3), (0, None)])
def test_restoring_the_buffers_is_not_charged_to_a_pass(of_kernels, wanted):
    class Meter:
        source, seconds, total = "test", 0.001, 0

        def joules(self):
            return self.total

        def use(self, joules):
            self.total += joules

    meter = Meter()
    assert joules_of_pass(meter, lambda: meter.use(2), lambda: meter.use(2 + of_kernels)) == wanted


def test_without_a_meter_energy_is_null():
    variant = halfweave_json("run", CASES / "matvec" / "campaign.toml")
    assert variant["energy"] is None
    assert "no RAPL counters" in variant["device"]["no_meter"]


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
    original = next(one for one in results["variants"] if one["id"] == results["original"])
    assert (original["energy"]["ratio"], original["energy"]["source"]) == (1, "rapl")
    assert all(one["energy"]["joules"] > 0 for one in results["variants"])
    assert any(one["on_energy_front"] for one in results["variants"])
    assert "Energy relative to the original (rapl)" in report.read_text()
    assert "(rapl)" in table
