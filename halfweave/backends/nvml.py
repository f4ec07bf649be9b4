"""An NVIDIA board's energy and clocks, from its driver's NVML. Any back end's device may be such a board."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import pynvml

from halfweave.measure.meters import NoMeter, SteppingCounter
from halfweave.measure.operating import OperatingPoint


class Nvml(SteppingCounter):
    """An NVIDIA board's counter."""

    source = "nvml"

    def __init__(self, pci_address: str) -> None:
        remedies = {
            pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "install libnvidia-ml, or give the container the capability utility",
            pynvml.NVML_ERROR_NOT_SUPPORTED: "it needs a whole GPU, Volta or later",
            pynvml.NVML_ERROR_NO_PERMISSION: "ask for access to /dev/nvidia*, and to the whole GPU",
        }
        try:
            self._handle = _handle_of(pci_address)
            pynvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)
        except pynvml.NVMLError as error:
            remedy = remedies.get(error.value, "see whether nvidia-smi works")
            raise NoMeter(f"NVML gives no energy for this GPU: {error}", remedy) from None

    def joules(self) -> float:
        try:
            return float(pynvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)) / 1e3
        except pynvml.NVMLError as error:
            raise OSError(f"NVML: {error}") from None


def operating_point(pci_address: str) -> OperatingPoint:
    """An NVIDIA board's operating point. NVML tells no voltage."""
    return OperatingPoint(
        core_mhz=core_mhz(pci_address),
        memory_mhz=_reported(pci_address, pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_MEM),
        power_limit_watts=_reported(pci_address, pynvml.nvmlDeviceGetEnforcedPowerLimit, unit=1e3),
    )


def core_mhz(pci_address: str) -> float | None:
    return _reported(pci_address, pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_SM)


def _reported(pci_address: str, function: Callable[..., int], *arguments: int, unit: float = 1) -> float | None:
    with suppress(pynvml.NVMLError):
        return function(_handle_of(pci_address), *arguments) / unit
    return None


@cache
def _handle_of(pci_address: str) -> object:
    """Find a board by its address, since NVML numbers boards differently from the APIs that run kernels."""
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByPciBusId(f"0000{pci_address}")  # its domains have eight digits
