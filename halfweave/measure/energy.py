"""Energy meters, and the energy of one pass."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

POWERCAP = Path("/sys/class/powercap")


class NoMeter(Exception):
    """Its text tells users why there are no energy figures."""


class Meter(Protocol):
    source: str
    seconds: float  # how long work has to last for a reading to mean something

    def joules(self) -> float:
        """Since some moment in the past."""


class Rapl:
    """The processor packages' counters. Their sub-zones lie inside them, and `psys` around them."""

    source = "rapl"
    seconds = 0.1

    def __init__(self, root: Path = POWERCAP) -> None:
        try:
            zones = [zone for zone in sorted(root.glob("intel-rapl:*")) if zone.name.count(":") == 1]
            self._zones = [zone for zone in zones if (zone / "name").read_text().startswith("package")]
            if not self._zones:
                raise NoMeter("this machine shows no RAPL counters; virtual machines and containers usually hide them")
            self._ranges = [int((zone / "max_energy_range_uj").read_text()) for zone in self._zones]
            self._last = self._counters()
        except PermissionError:
            raise NoMeter(f"only root may read the RAPL counters ({root}/intel-rapl:*/energy_uj)") from None
        except (OSError, ValueError) as error:
            raise NoMeter(f"the RAPL counters cannot be read: {error}") from None
        self._microjoules = 0

    def _counters(self) -> list[int]:
        return [int((zone / "energy_uj").read_text()) for zone in self._zones]

    def joules(self) -> float:
        now = self._counters()
        for after, before, wraps_at in zip(now, self._last, self._ranges, strict=True):
            self._microjoules += (after - before) % wraps_at
        self._last = now
        return self._microjoules / 1e6


class Nvml:
    """An NVIDIA board's counter. It moves only every 20 to 100 ms, so work has to last a second."""

    source = "nvml"
    seconds = 1.0

    def __init__(self, pci_address: str) -> None:
        import pynvml  # only where there is such a board

        self._read = pynvml.nvmlDeviceGetTotalEnergyConsumption
        try:
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(pci_address)
            self.joules()
        except pynvml.NVMLError as error:
            raise NoMeter(f"NVML gives no energy for this GPU, which needs Volta or later: {error}") from None

    def joules(self) -> float:
        return float(self._read(self._handle)) / 1e3


def joules_of_pass(meter: Meter, restore: Callable[[], None], whole_pass: Callable[[], object]) -> float | None:
    """A pass starts by restoring its buffers, so that is metered alone too, and taken off.

    None if the meter shows nothing beyond that.
    """
    joules = _joules_each(meter, whole_pass) - _joules_each(meter, restore)
    return joules if 0 < joules < math.inf else None


def _joules_each(meter: Meter, work: Callable[[], object]) -> float:
    end, before, repeats = time.monotonic() + meter.seconds, meter.joules(), 0
    while not repeats or time.monotonic() < end:
        work()
        repeats += 1
    return (meter.joules() - before) / repeats
