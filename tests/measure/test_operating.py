"""Operating points, against constructed files and a stand-in for NVML's library."""

import pynvml

from halfweave.backends import nvml
from halfweave.measure.operating import OperatingPoint, of_hwmon, of_processor


def write(folder, **files):
    folder.mkdir(parents=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


def test_hwmon_is_read_in_its_units_and_for_the_right_board(tmp_path):
    write(tmp_path / "0000:03:00.0/hwmon/hwmon4", freq1_input=1_850_000_000, power1_cap=203_000_000, in0_input=956)
    write(tmp_path / "0000:04:00.0/hwmon/hwmon5", freq1_input=500_000_000, freq2_input=0, in0_input="")
    assert of_hwmon("0000:03:00.0", tmp_path) == OperatingPoint(core_mhz=1850, power_limit_watts=203, volts=0.956)
    assert of_hwmon("0000:04:00.0", tmp_path) == OperatingPoint(core_mhz=500)


def test_a_processor_has_its_own_cores_clock_and_its_packages_limits(tmp_path):
    for core, kilohertz in enumerate((2_000_000, 3_400_000, 4_900_000)):
        write(tmp_path / f"cpu{core}/cpufreq", scaling_cur_freq=kilohertz)
    for zone, name in (("0", "package-0"), ("0:0", "core"), ("1", "package-1"), ("2", "psys")):
        write(tmp_path / f"intel-rapl:{zone}", name=name, constraint_0_power_limit_uw=65_000_000)
    assert of_processor([0, 1], tmp_path, tmp_path) == OperatingPoint(core_mhz=3400, power_limit_watts=130)
    assert of_processor([7], tmp_path / "none", tmp_path) == OperatingPoint()


def test_what_nvml_refuses_is_unknown(monkeypatch):
    def clock(_, kind):
        if kind != pynvml.NVML_CLOCK_SM:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return 1980

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByPciBusId", {"00000000:3b:00.0": "board"}.__getitem__)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetClockInfo", clock)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetEnforcedPowerLimit", {"board": 350_000}.__getitem__)
    assert nvml.operating_point("0000:3b:00.0") == OperatingPoint(core_mhz=1980, power_limit_watts=350)
