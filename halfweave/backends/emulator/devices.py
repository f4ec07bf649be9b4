"""Find the OpenCL runtime that the emulator runs on, and describe the emulator as a device."""

from importlib import metadata
from typing import Any

from halfweave.backends.opencl.devices import kind_of, native_devices
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.languages.cuda.headers import nvidia_folders

_RUNTIMES = ("Intel", "Portable Computing Language")  # Intel's builds several times as fast
_EXTENSIONS = ("cl_khr_fp64", "cl_khr_int64_base_atomics")


def runtimes() -> list[Any]:
    """PyOpenCL's devices that it can run on, the best first. Their kernels see the host's addresses."""
    processors = [device for device in native_devices() if _is_usable(device)]
    return [device for runtime in _RUNTIMES for device in processors if runtime in device.platform.name]


def _is_usable(device: Any) -> bool:
    return kind_of(device) == "cpu" and all(extension in device.extensions for extension in _EXTENSIONS)


def describe() -> Device | None:
    """None if NVRTC or a runtime is missing."""
    version = _nvrtc_version()
    if version is None or not (found := runtimes()):
        return None
    return Device(
        name="emulator",
        platform=f"NVRTC {version}",
        driver=f"on {found[0].platform.name.strip()} {found[0].driver_version.strip()}",
        kind="other",
        number=0,
        languages=("cuda",),
        emulated=True,
    )


def _nvrtc_version() -> str | None:
    """From the packages, since listing devices should not have to load the compiler."""
    try:
        nvidia_folders()
        metadata.distribution("cuda-bindings")
        return metadata.version("nvidia-cuda-nvrtc")
    except (MachineError, metadata.PackageNotFoundError):
        return None
