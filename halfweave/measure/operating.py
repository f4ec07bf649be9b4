"""The clocks, power limit and voltage that a device reports. Nothing here, or anywhere else, changes them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from halfweave.core.frozen import Frozen

from .meters import PCI_DEVICES, POWERCAP, rapl_packages

PROCESSORS = Path("/sys/devices/system/cpu")


class OperatingPoint(Frozen):
    """The state that a device ran in. What it does not report is None."""

    core_mhz: float | None = None
    memory_mhz: float | None = None
    power_limit_watts: float | None = None
    volts: float | None = None
    nominal_mhz: float | None = None  # the most that the driver says the cores are set to


def of_hwmon(pci_address: str, root: Path = PCI_DEVICES) -> OperatingPoint:
    def reported(name: str, unit: float) -> float | None:
        return max(_numbers((root / pci_address).glob(f"hwmon/hwmon*/{name}"), unit), default=None)

    return OperatingPoint(
        core_mhz=reported("freq1_input", 1e6),
        memory_mhz=reported("freq2_input", 1e6),
        power_limit_watts=reported("power1_cap", 1e6),
        volts=reported("in0_input", 1e3),
    )


def of_processor(cores: Iterable[int], powercap: Path = POWERCAP, root: Path = PROCESSORS) -> OperatingPoint:
    """The clock of the fastest of these cores, and the sum of the packages' long-term limits."""
    clocks = _numbers((root / f"cpu{core}" / "cpufreq" / "scaling_cur_freq" for core in cores), 1e3)
    limits: list[float] = []
    with suppress(OSError):
        limits = _numbers((zone / "constraint_0_power_limit_uw" for zone in rapl_packages(powercap)), 1e6)
    return OperatingPoint(core_mhz=max(clocks, default=None), power_limit_watts=sum(limits) or None)


def _numbers(files: Iterable[Path], unit: float) -> list[float]:
    """The numbers in these files, but for 0, which drivers show for what they do not know."""
    numbers = []
    for file in files:
        with suppress(OSError, ValueError):
            numbers.append(int(file.read_text()) / unit)
    return list(filter(None, numbers))
