"""Energy meters: the processor's RAPL counters, and GPUs' hwmon files. NVIDIA's meter is in `backends.nvml`."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

POWERCAP, PCI_DEVICES = Path("/sys/class/powercap"), Path("/sys/bus/pci/devices")

_LOOK_AT_LOG = "the kernel's log may say why"


class NoMeter(Exception):
    """No energy can be measured. Its text tells users why."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


class Span(NamedTuple):
    """The energy between two moments."""

    start: float
    end: float
    joules: float


class Step(NamedTuple):
    """A counter has moved."""

    moment: float
    joules: float  # that it shows from then on


class Meter(ABC):
    """Something that tells how much energy a device uses."""

    source: str
    seconds: float  # how long work has to last for a reading to mean something
    period: float  # what it shows can be this old

    @abstractmethod
    def during(self, work: Callable[[], object]) -> float:
        """The joules that the device uses while the work is done."""

    def span_of(self, work: Callable[[], object], clock: Callable[[], float]) -> Span:
        """Repeat the work, and read the meter over a part of that time. A counter that is reset raises OSError."""
        _repeat(work, self.period, clock)  # until then, it still shows what went before
        start = clock()
        joules = self.during(lambda: _repeat(work, self.seconds, clock))
        if joules <= 0:
            raise OSError(f"the meter {self.source} was reset, or stands still")
        return Span(start, clock(), joules)

    def check(self) -> None:
        """Refuse a meter that stands still, as some virtual machines and drivers show one."""
        for _ in range(10):
            if self.during(lambda: time.sleep(max(self.period / 2, 0.01))) > 0:
                return
        raise NoMeter(f"the meter {self.source} stands still", "a hypervisor or the firmware withholds its readings")


class Counter(Meter):
    """A meter that shows a running total."""

    @abstractmethod
    def joules(self) -> float:
        """The total since some moment in the past."""

    def during(self, work: Callable[[], object]) -> float:
        # It is read only at the ends: reading takes energy too, and tells nothing more.
        before = self.joules()
        work()
        return self.joules() - before


class SteppingCounter(Counter):
    """A GPU's counter, which moves only every 20 to 100 ms. A span runs from one of its steps to a later one."""

    seconds = 0.19  # two of the longest steps
    period = 0.1
    _BETWEEN_POLLS, _LONGEST_WAIT = 0.001, 3.0

    def span_of(self, work: Callable[[], object], clock: Callable[[], float]) -> Span:
        _repeat(work, self.period, clock)
        deadline = clock() + self._LONGEST_WAIT
        with self.steps(clock) as steps:
            while len(steps) < 2 or steps[-1].moment - steps[0].moment < self.seconds:
                if clock() > deadline:
                    raise OSError(f"the meter {self.source} stands still")
                work()
            first, last = steps[0], steps[-1]
        if last.joules <= first.joules:
            raise OSError(f"the meter {self.source} was reset")
        return Span(first.moment, last.moment, last.joules - first.joules)

    @contextmanager
    def steps(self, clock: Callable[[], float]) -> Iterator[list[Step]]:
        """A list that grows by each step, as a thread sees it."""
        steps: list[Step] = []
        done = threading.Event()

        def poll() -> None:
            shown, read_at = self.joules(), clock()
            while not done.wait(self._BETWEEN_POLLS):
                joules, now = self.joules(), clock()
                if joules != shown:
                    steps.append(Step((read_at + now) / 2, joules))
                shown, read_at = joules, now

        with ThreadPoolExecutor(1) as poller:
            polling = poller.submit(poll)
            try:
                yield steps
            finally:
                done.set()
                polling.result()


def _repeat(work: Callable[[], object], seconds: float, clock: Callable[[], float]) -> None:
    """Do the work at least once, and for at least this long."""
    end = clock() + seconds
    work()
    while clock() < end:
        work()


def rapl_packages(root: Path) -> list[Path]:
    """The zones of whole packages. The others would count twice: sub-zones lie inside these, and `psys` around."""
    zones = [zone for zone in sorted(root.glob("intel-rapl:*")) if zone.name.count(":") == 1]
    return [zone for zone in zones if (zone / "name").read_text().startswith("package")]


class Rapl(Counter):
    """The processor packages' counters."""

    source = "rapl"
    seconds = 0.1
    period = 0.001

    def __init__(self, root: Path = POWERCAP) -> None:
        try:
            self._zones = rapl_packages(root)
            if not self._zones:
                raise NoMeter(
                    "this machine shows no RAPL counters; virtual machines and containers usually hide them",
                    "on bare metal, load the kernel module intel_rapl_msr; in a container, unmask powercap",
                )
            self._ranges = [int((zone / "max_energy_range_uj").read_text()) for zone in self._zones]
            self._last = self._counters()
        except PermissionError:
            files = f"{root}/intel-rapl:*/energy_uj"
            remedy = f"`sudo chmod a+r {files}` lasts until the next boot, and opens a side channel to all users"
            raise NoMeter(f"only root may read the RAPL counters ({files})", remedy) from None
        except (OSError, ValueError) as error:
            raise NoMeter(f"the RAPL counters cannot be read: {error}", _LOOK_AT_LOG) from None
        self._microjoules = 0

    def _counters(self) -> list[int]:
        return [int((zone / "energy_uj").read_text()) for zone in self._zones]

    def joules(self) -> float:
        now = self._counters()
        for after, before, wraps_at in zip(now, self._last, self._ranges, strict=True):
            self._microjoules += (after - before) % wraps_at
        self._last = now
        return self._microjoules / 1e6


class HwmonCounter(SteppingCounter):
    """A GPU's counter under hwmon, in microjoules."""

    source = "hwmon"

    def __init__(self, file: Path) -> None:
        self._file = file

    def joules(self) -> float:
        return int(self._file.read_text()) / 1e6


class HwmonPower(Meter):
    """A GPU's power under hwmon, sampled while it works. Most of AMD's GPUs tell nothing else."""

    source = "hwmon"
    seconds = 1.0
    period = 0.1
    _BETWEEN_SAMPLES = 0.02

    def __init__(self, file: Path) -> None:
        self._file = file

    def during(self, work: Callable[[], object]) -> float:
        done, started = threading.Event(), time.monotonic()

        def mean_watts() -> float:
            samples = [int(self._file.read_text())]
            while not done.wait(self._BETWEEN_SAMPLES):
                samples.append(int(self._file.read_text()))
            return sum(samples) / len(samples) / 1e6

        with ThreadPoolExecutor(1) as sampler:
            watts = sampler.submit(mean_watts)
            try:
                work()
            finally:
                seconds = time.monotonic() - started
                done.set()
        return watts.result() * seconds


def hwmon(pci_address: str, root: Path = PCI_DEVICES) -> Meter:
    """The best meter that answers. A driver may show a file that this model of GPU cannot answer for."""
    failure = NoMeter("this GPU's driver shows no power under hwmon", "in a container, mount the host's /sys")
    for name, meter_class in (
        ("energy1_input", HwmonCounter),
        ("energy2_input", HwmonCounter),  # Intel's xe has only the chip's for some boards
        ("power1_average", HwmonPower),
        ("power1_input", HwmonPower),
    ):
        # Intel's i915 adds a folder for each tile, with that tile's share.
        for file in sorted((root / pci_address).glob(f"hwmon/hwmon*/{name}"), key=_is_of_tile):
            try:
                int(file.read_text())
            except PermissionError:
                failure = NoMeter(
                    f"this user may not read {file}", f"`sudo chmod a+r {file}` lasts until the next boot"
                )
            except (OSError, ValueError) as error:
                failure = NoMeter(f"{file} cannot be read: {error}", _LOOK_AT_LOG)
            else:
                return meter_class(file)
    raise failure


def _is_of_tile(file: Path) -> bool:
    name = file.with_name("name")
    return name.exists() and "_gt" in name.read_text()
