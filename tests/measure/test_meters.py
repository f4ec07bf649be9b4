"""Meters are read from files and a library that these tests make up; no figure here is a real energy."""

import os
import time
from pathlib import Path

import pynvml
import pytest

from halfweave.backends.nvml import Nvml
from halfweave.measure.meters import NoMeter, Rapl, hwmon
from halfweave.measure.shared_meters import metered_address, other_die

FIRST, SECOND = "0000:03:00.0", "0000:c1:00.0"


def zone(root, name, label, microjoules=0):
    folder = root / name
    folder.mkdir(parents=True)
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


def test_a_counter_that_stands_still_is_no_meter(tmp_path):
    zone(tmp_path, "intel-rapl:0", "package-0", 5)
    with pytest.raises(NoMeter, match="stands still"):
        Rapl(tmp_path).check()


def sensor(root, address, name, value):
    file = root / address / "hwmon" / "hwmon4" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.with_name("next").write_text(f"{value}\n")
    return file.with_name("next").replace(file)


@pytest.mark.parametrize(
    ("make", "open_meter"),
    [
        (lambda root: zone(root, "intel-rapl:0", "package-0"), Rapl),
        (lambda root: sensor(root, FIRST, "power1_average", 1), lambda root: hwmon(FIRST, root)),
    ],
)
def test_a_file_without_permission_is_named_with_its_remedy(tmp_path, monkeypatch, make, open_meter):
    file = make(tmp_path)
    file.chmod(0)
    if os.geteuid() == 0:  # whom no mode stops
        read = Path.read_text

        def as_a_user(path):
            if path == file:
                raise PermissionError(13, "Permission denied")
            return read(path)

        monkeypatch.setattr(Path, "read_text", as_a_user)
    with pytest.raises(NoMeter, match=rf"may (not )?read .*{file.name}") as refusal:
        open_meter(tmp_path)
    assert "chmod" in refusal.value.remedy


def test_each_gpu_has_its_own_counter_which_goes_before_its_power(tmp_path):
    for address in (FIRST, SECOND):
        sensor(tmp_path, address, "energy1_input", 10**6)
        sensor(tmp_path, address, "power1_average", 10**9)

    def work():
        sensor(tmp_path, FIRST, "energy1_input", 4 * 10**6)
        sensor(tmp_path, SECOND, "energy1_input", 9 * 10**6)

    assert hwmon(SECOND, tmp_path).during(work) == 8
    with pytest.raises(NoMeter, match="shows no power"):
        hwmon("0000:04:00.0", tmp_path)


def test_intels_boards_are_read_whole_under_both_drivers(tmp_path):
    def file_in(address, folder, name, driver):
        path = tmp_path / address / "hwmon" / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("name").write_text(f"{driver}\n")
        path.write_text("0\n")
        return path

    for tile in range(4):
        file_in(FIRST, f"hwmon{2 * tile}", "energy1_input", f"i915_gt{tile}")
    card, chip = file_in(FIRST, "hwmon3", "energy1_input", "i915"), file_in(SECOND, "hwmon1", "energy2_input", "xe")
    assert hwmon(FIRST, tmp_path).during(lambda: card.write_text("3000000\n")) == 3
    assert hwmon(SECOND, tmp_path).during(lambda: chip.write_text("5000000\n")) == 5


def test_the_two_dies_of_a_board_share_the_meter_of_one(tmp_path):
    watts = {"0000:c1:00.0": 90, "0000:c6:00.0": 0, "0000:c9:00.0": None, "0000:ce:00.0": 88}
    for address, power in watts.items():
        sensor(tmp_path, address, "power1_average", "" if power is None else power * 10**6)
        (tmp_path / address / "vendor").write_text("0x1002\n")
        (tmp_path / address / "device").write_text("0x7408\n")
    assert [metered_address(address, tmp_path)[5:7] for address in watts] == ["c1", "c1", "ce", "ce"]
    assert [other_die(address, tmp_path)[5:7] for address in watts] == ["c6", "c1", "ce", "c9"]
    (tmp_path / "0000:c1:00.0" / "device").write_text("0x740f\n")  # so they no longer pair up
    assert metered_address("0000:c6:00.0", tmp_path) == "0000:c6:00.0"


def test_power_is_sampled_while_the_work_goes_on(tmp_path):
    sensor(tmp_path, FIRST, "power1_average", "")  # newer GPUs fail to answer for it
    sensor(tmp_path, FIRST, "power1_input", 10 * 10**6)

    def work():
        sensor(tmp_path, FIRST, "power1_input", 200 * 10**6)
        time.sleep(0.5)
        sensor(tmp_path, FIRST, "power1_input", 10 * 10**6)

    meter, started = hwmon(FIRST, tmp_path), time.monotonic()
    assert 100 < meter.during(work) / (time.monotonic() - started) <= 200


@pytest.fixture
def boards(monkeypatch):
    """Millijoules, or an error's code negated, by NVML's address."""
    millijoules = {f"0000{FIRST}": 7_000, f"0000{SECOND}": 1_000}

    def read(handle):
        if millijoules[handle] < 0:
            raise pynvml.NVMLError(-millijoules[handle])
        return millijoules[handle]

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByPciBusId", lambda address: address)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", read)
    return millijoules


def test_nvml_reads_the_board_at_the_devices_address(boards):
    assert Nvml(SECOND).during(lambda: boards.update({f"0000{FIRST}": 99_000, f"0000{SECOND}": 3_500})) == 2.5


@pytest.mark.parametrize(
    ("code", "remedy"),
    [(pynvml.NVML_ERROR_NOT_SUPPORTED, "Volta"), (pynvml.NVML_ERROR_NO_PERMISSION, "ask for access")],
)
def test_nvmls_refusals_have_their_remedies(boards, code, remedy):
    boards[f"0000{FIRST}"] = -code
    with pytest.raises(NoMeter) as refusal:
        Nvml(FIRST)
    assert remedy in refusal.value.remedy
