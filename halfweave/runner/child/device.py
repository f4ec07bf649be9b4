"""The device that a child works on: its context, its lock, its meter, and what it was found to do."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from halfweave.backends.context import Buffer
from halfweave.backends.errors import BackendError, BuildFailed
from halfweave.backends.registry import ListedDevice, list_devices
from halfweave.core.devices import Device, Spellings
from halfweave.core.errors import MachineError
from halfweave.core.formats.fixed import SPELLINGS as FIXED_SPELLINGS
from halfweave.languages.capabilities import Capabilities
from halfweave.measure import operating
from halfweave.measure.meters import Meter, NoMeter, Rapl, hwmon
from halfweave.measure.shared_meters import metered_address, other_die

from . import lock
from .channel import Channel
from .device_cache import DeviceCache

_FLUSHED_CACHES = 2  # times the cache's size is written, since it does not strictly evict what is oldest
_ZEROS = np.zeros(4, np.uint8)


class OpenDevice:
    def __init__(
        self,
        listed: ListedDevice,
        cache: Path,
        powercap: Path,
        channel: Channel,
        spellings: Spellings | None = None,
        held_lock: str | None = None,
    ) -> None:
        """`held_lock` is the name of one that this process holds whenever it uses the device."""
        self._held_lock = held_lock
        self.description = listed.description
        self._channel = channel
        self._cache_folder = cache
        self._powercap = powercap
        channel.working("the driver")
        try:
            self.context = listed.open()
            self._cache = DeviceCache(cache, self.description, self.context.probe_folders)
            self.capabilities = self._probe()
        except BackendError as error:
            cause = f"a trial kernel fails: {error}"
            if hint := listed.backend.hint_if_broken(self.description):
                cause += f"; {hint}"
            raise MachineError(cause) from None
        if spellings:
            self._use(spellings)
        scalar, vector = self.capabilities.fixed_spelling, self.capabilities.fixed_vector_spelling

        self.meter: Meter | None = None
        no_meter = meter_remedy = None
        try:
            self.meter = self._working_meter()
        except NoMeter as reason:
            no_meter, meter_remedy = str(reason), reason.remedy
        found = {
            "double": self.capabilities.double,
            "native_half": self.capabilities.native_half,
            "half_access": self.capabilities.spelling,
            "fixed_access": (scalar, vector) if scalar and vector else None,
            "meter": self.meter.source if self.meter else None,
            "no_meter": no_meter,
            "meter_remedy": meter_remedy,
        }
        self.description = self.description.model_copy(update=found)

    @property
    def is_cpu(self) -> bool:
        return self.description.kind == "cpu"

    def exclusive(self) -> AbstractContextManager[None]:
        """Keep other processes' measurements off the device."""
        return nullcontext() if self.lock_name == self._held_lock else lock.exclusive(self.lock_name, self._channel)

    @cached_property
    def lock_name(self) -> str:
        """Devices that share cores, memory or a meter have the same."""
        if self.shares_host_memory:
            return "cpu"
        address = self.context.hardware.pci_address
        return metered_address(address) if address else self.description.name

    @property
    def shares_host_memory(self) -> bool:
        return self.is_cpu or self.description.emulated or self.context.hardware.is_integrated

    @property
    def items_to_fill(self) -> int:
        return self.context.hardware.items_to_fill

    @property
    def meter_warnings(self) -> list[str]:
        hardware = self.context.hardware
        if self.meter and hardware.is_integrated:
            other = "the processor"
        elif self.meter and hardware.pci_address and (die := other_die(hardware.pci_address)):
            other = f"the board's other die, at {die}"
        else:
            return []
        return [
            f"the meter also counts {other}, so a saving of energy is a smaller share than it is of the device's own"
        ]

    def another_with_double(self) -> "OpenDevice | None":
        for listed in list_devices(self.description.languages[0]):
            if listed.description.double is not False and not listed.description.is_same_as(self.description):
                with suppress(MachineError):
                    other = OpenDevice(
                        listed, self._cache_folder, self._powercap, self._channel, held_lock=self.lock_name
                    )
                    if other.capabilities.double:
                        return other
        return None

    def run_trial_kernel(self) -> None:
        """It takes no lock, so that a worker can start while another is in a long measurement."""
        try:
            self.context.run_trial_kernel()
        except BackendError as error:
            raise MachineError(f"a trial kernel fails: {error}") from None

    def flush_caches(self) -> None:
        """Push all buffers out of a GPU's caches, by writing to another."""
        if not (self.is_cpu or self.description.emulated):
            self.context.fill(self._flush_buffer, _ZEROS, self._flush_buffer.size)

    @cached_property
    def _flush_buffer(self) -> Buffer:
        size = max(_FLUSHED_CACHES * self.context.cache_bytes(), _ZEROS.size)
        return self.context.allocate(min(size, self.context.limits.buffer_bytes))

    def core_mhz(self) -> float | None:
        """An NVIDIA board's clock at this moment. Others may have lowered theirs by the time that it can be read."""
        address = self.context.hardware.pci_address
        if address is None or not self._is_nvidia:
            return None
        from halfweave.backends import nvml

        return nvml.core_mhz(address)

    def macros(self, names: Sequence[str], flags: Sequence[str]) -> dict[str, str]:
        """What the device's compiler defines these as."""
        with self.exclusive():
            try:
                return self.context.macros(names, flags)
            except BuildFailed as error:
                raise MachineError(f"the device does not build with these options: {error}") from None

    def profile(self, *, complete: bool, fresh: bool = False) -> Device:
        """The description with a profile: the complete one if that is known, and else at least a brief one."""
        if self.description.emulated:  # its rates say nothing about a GPU's
            return self.description
        profile = self._cache.read_profile()
        if fresh or profile is None or (complete and not profile.complete):
            still_working = partial(self._channel.working, "profiling the device")
            try:
                with self.exclusive():
                    profile = self.context.profile(self.capabilities, still_working, complete=complete)
            except BackendError as error:
                raise MachineError(f"its profile cannot be measured: {error}", self.description.name) from None
            self._cache.write_profile(profile)
        self.description = self.description.model_copy(update={"profile": profile})
        return self.description

    def operating_point(self) -> operating.OperatingPoint:
        address = self.context.hardware.pci_address
        if self.description.emulated:
            return operating.OperatingPoint()
        if self.is_cpu:
            point = operating.of_processor(os.sched_getaffinity(0), self._powercap)
        elif address is None:
            point = operating.OperatingPoint()
        elif self._is_nvidia:
            from halfweave.backends import nvml

            point = nvml.operating_point(address)
        else:
            point = operating.of_hwmon(address)
        return point.model_copy(update={"nominal_mhz": self.context.hardware.nominal_mhz})

    @property
    def _is_nvidia(self) -> bool:
        return "NVIDIA" in self.context.hardware.vendor

    def _use(self, spellings: Spellings) -> None:
        half, fixed = spellings.half_access, spellings.fixed_access
        if half and half in self.context.half_spellings:
            self.capabilities = replace(self.capabilities, spelling=half)
        if fixed and self.capabilities.fixed_spelling and set(fixed) <= set(FIXED_SPELLINGS):
            self.capabilities = replace(self.capabilities, fixed_spelling=fixed[0], fixed_vector_spelling=fixed[1])

    def _probe(self) -> Capabilities:
        if capabilities := self._cache.read_capabilities():
            return capabilities
        with self.exclusive():
            # Whoever held the lock may have just found them, and a second timing could choose another spelling.
            capabilities = self._cache.read_capabilities()
            if capabilities is None:
                capabilities = self.context.probe()
                self._cache.write_capabilities(capabilities)
        return capabilities

    def _working_meter(self) -> Meter:
        try:
            meter = self._find_meter()
            meter.check()
        except (OSError, ValueError) as error:
            raise NoMeter(f"the meter cannot be read: {error}", "the kernel's log may say why") from None
        return meter

    def _find_meter(self) -> Meter:
        hardware = self.context.hardware
        if self.description.emulated:
            raise NoMeter("an emulator's energy says nothing about a GPU's", "tune on an NVIDIA GPU")
        if self.is_cpu or (hardware.is_integrated and "Intel" in hardware.vendor):
            return Rapl(self._powercap)
        address = hardware.pci_address
        if address is None:
            remedy = "meters are read for processors, and for NVIDIA's, AMD's and Intel's GPUs under their drivers"
            raise NoMeter("the driver does not say which board this device is", remedy)
        if not self._is_nvidia:
            return hwmon(metered_address(address))
        from halfweave.backends import nvml  # only where there is such a board

        return nvml.Nvml(address)
