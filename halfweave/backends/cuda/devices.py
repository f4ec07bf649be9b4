"""List this machine's CUDA devices, and describe them from the driver's answers. None of this makes a context."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from cuda.bindings import driver as cu

from halfweave.backends.context import Hardware, Limits
from halfweave.backends.errors import DeviceError
from halfweave.core.devices import Device

from .driver import Result, attempt, call, checked

OLDEST_CAPABILITY = 75  # Turing's, which is the oldest that CUDA 13 compiles for
_OLDEST_DRIVER = 13000  # as the driver numbers the CUDA 13.0 that it supports
_NO_GPU = (Result.CUDA_ERROR_NO_DEVICE, Result.CUDA_ERROR_STUB_LIBRARY)
_KERNEL_MODULE_VERSION = Path("/sys/module/nvidia/version")
_NAME_BYTES = 256
_THREADS_FOR_MULTIPROCESSOR = 256  # which hide most latencies


class Gpu:
    def __init__(self, number: int) -> None:
        self.number = number
        self.handle: Any = call(cu.cuDeviceGet, number)

    def attribute(self, name: str) -> int:
        """By the end of its name in cuda.h."""
        attribute = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call(cu.cuDeviceGetAttribute, attribute, self.handle))

    @property
    def name(self) -> str:
        padded: bytes = call(cu.cuDeviceGetName, _NAME_BYTES, self.handle)
        return " ".join(padded.partition(b"\0")[0].decode(errors="replace").split())

    @property
    def capability(self) -> int:
        """Such as 90, for the compute capability 9.0."""
        return 10 * self.attribute("COMPUTE_CAPABILITY_MAJOR") + self.attribute("COMPUTE_CAPABILITY_MINOR")

    @property
    def pci_address(self) -> str:
        """As Linux writes it, and so as the board has it under OpenCL."""
        domain, bus, slot = (self.attribute(f"PCI_{part}_ID") for part in ("DOMAIN", "BUS", "DEVICE"))
        return f"{domain:04x}:{bus:02x}:{slot:02x}.0"

    @property
    def multiprocessors(self) -> int:
        return self.attribute("MULTIPROCESSOR_COUNT")

    @property
    def cache_bytes(self) -> int:
        return self.attribute("L2_CACHE_SIZE")

    def limits(self) -> Limits:
        total = int(call(cu.cuDeviceTotalMem, self.handle))
        return Limits(total, total, self.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"))

    def hardware(self) -> Hardware:
        return Hardware(
            vendor="NVIDIA Corporation",
            pci_address=self.pci_address,
            nominal_mhz=self.attribute("CLOCK_RATE") / 1e3 or None,
            is_integrated=bool(self.attribute("INTEGRATED")),
            items_to_fill=_THREADS_FOR_MULTIPROCESSOR * self.multiprocessors,
        )


def described_gpus() -> list[Device]:
    """A driver that fails is listed as one device with a `problem`, so that the emulator does not take its place."""
    try:
        started = attempt(cu.cuInit, 0)
        if started[0] in _NO_GPU:
            return []
        checked(started)
        return [_describe(Gpu(number)) for number in range(call(cu.cuDeviceGetCount))]
    except (DeviceError, RuntimeError) as error:  # the latter for a function that the driver lacks
        return [_device("NVIDIA GPU", "unknown", 0, None, f"its driver does not start: {error}")]


def _describe(gpu: Gpu) -> Device:
    version = int(call(cu.cuDriverGetVersion))
    return _device(gpu.name, _driver_name(version), gpu.number, gpu.pci_address, _too_old(gpu.capability, version))


def _device(name: str, driver: str, number: int, address: str | None, problem: str | None) -> Device:
    return Device(
        name=name,
        driver=driver,
        platform="CUDA",
        kind="gpu",
        number=number,
        languages=("cuda",),
        address=address,
        problem=problem,
    )


def _too_old(capability: int, version: int) -> str | None:
    if capability < OLDEST_CAPABILITY:
        return f"it has the compute capability {capability / 10}, and CUDA 13 needs {OLDEST_CAPABILITY / 10} or more"
    if version < _OLDEST_DRIVER:
        return f"its driver supports CUDA {_release(version)}, and CUDA 13 needs NVIDIA's driver 580 or later"
    return None


def _driver_name(version: int) -> str:
    with suppress(OSError):
        return f"{_release(version)}, driver {_KERNEL_MODULE_VERSION.read_text().strip()}"
    return _release(version)


def _release(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"
