"""Why this machine has no device, no half arithmetic or no meter, and what to do about it."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.measure.meters import PCI_DEVICES
from halfweave.runner.environment import VENDORS, unlisted_drivers
from halfweave.runner.handle import Runner

_LOADING_SECONDS = 60


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    subject: str
    text: str
    remedy: str | None = None


class Diagnosis(NamedTuple):
    works: bool
    findings: list[Finding]


class _Maker(NamedTuple):
    name: str
    node: str  # under /dev, which its kernel driver makes
    driver: str


_MAKERS = {
    "0x10de": _Maker(
        "NVIDIA", "nvidiactl", "NVIDIA's driver with libnvidia-opencl; a container needs the capability compute"
    ),
    "0x1002": _Maker("AMD", "kfd", "ROCm's OpenCL runtime (rocm-opencl-runtime)"),
    "0x8086": _Maker("Intel", "dri/renderD128", "Intel's compute runtime (intel-opencl-icd)"),
}


def examine() -> Diagnosis:
    findings = list(drivers())
    devices: list[Device] = []
    try:
        with Runner() as runner:
            devices = runner.devices()
    except MachineError as error:
        findings.append(Finding("problem", "OpenCL", error.cause, "take the drivers above away one by one"))
    findings += unused_gpus(devices)
    for device in devices:
        findings += of_device(device)
    if not (works := any(device.problem is None for device in devices)):
        findings.append(Finding("problem", "OpenCL", "no device works", f"install a GPU's driver, or {_cpu_runtime()}"))
    return Diagnosis(works, findings)


def _cpu_runtime() -> str:
    pocl = "PoCL (the system package pocl-opencl-icd)"
    return f'Intel\'s CPU runtime (pip install "halfweave[cpu]"), or {pocl}' if platform.machine() == "x86_64" else pocl


def drivers() -> Iterator[Finding]:
    """The loader passes over a library that does not load, and says nothing."""
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or VENDORS)
    for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        if name in os.environ:
            yield Finding(
                "note", name, f"it is set to '{os.environ[name]}', which may hide devices", "unset it if one is missing"
            )
    named = os.environ.get("OCL_ICD_FILENAMES")
    libraries = {one: one for one in (unlisted_drivers() if named is None else filter(None, named.split(os.pathsep)))}
    for file in sorted(vendors.glob("*.icd")):
        try:
            libraries[str(file)] = file.read_text(errors="replace").strip()
        except OSError as error:
            yield Finding("problem", str(file), f"it cannot be read: {error.strerror}", "make it readable")
    for place, library in libraries.items():
        if cause := _load_failure(library):
            yield Finding(
                "problem",
                place,
                f"its driver does not load: {cause}",
                "install that driver again, or remove this entry",
            )
        else:
            yield Finding("ok", place, "its driver loads")


def _load_failure(library: str) -> str | None:
    """In a process of its own, since a broken driver can crash or hang."""
    command = [
        sys.executable,
        "-I",
        "-c",
        "import ctypes, sys; ctypes.CDLL(sys.argv[1]).clGetExtensionFunctionAddress",
        library,
    ]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_LOADING_SECONDS)
    except subprocess.TimeoutExpired:
        return "it hangs"
    return (done.stderr.strip().rpartition("Error: ")[2] or "it crashes") if done.returncode else None


def unused_gpus(devices: list[Device], pci: Path = PCI_DEVICES, nodes: Path = Path("/dev")) -> Iterator[Finding]:
    """Those on the bus that OpenCL does not list."""
    present = set()
    for folder in pci.glob("*"):
        with suppress(OSError, KeyError):
            if (folder / "class").read_text().startswith(("0x03", "0x12")):  # displays and accelerators
                present.add(_MAKERS[(folder / "vendor").read_text().strip()])
    for name, node, driver in sorted(present):
        if any(device.kind == "gpu" and name in device.model for device in devices):
            continue
        path = nodes / node
        if not path.exists():
            cause, remedy = f"{path} is missing", "load its kernel driver, or pass the GPU into this container"
        elif not os.access(path, os.R_OK | os.W_OK):
            cause, remedy = f"this user may not open {path}", "join that file's group, usually render or video"
        else:
            cause, remedy = "no OpenCL driver answers for it", f"install {driver}"
        yield Finding("problem", f"{name}'s GPU", f"it is on the bus, but {cause}", remedy)


def of_device(device: Device) -> Iterator[Finding]:
    subject = f"device {device.number}"
    if device.problem:
        remedy = f"update its driver; on a processor, try {_cpu_runtime()}"
        yield Finding("problem", subject, f"{device.model} does not work: {device.problem}", remedy)
        return
    yield Finding("ok", subject, f"{device.model} builds and runs kernels")
    if not device.double:
        yield Finding("note", subject, "it has no double", 'set reference = "original" under [quality]')
    if device.native_half:
        yield Finding("ok", subject, "its half arithmetic gives the right bits")
    else:
        text = "half arithmetic does not build, or gives wrong bits, so it is emulated; half storage works"
        remedy = "update its driver; NVIDIA's has it from version 520"
        yield Finding(
            "note",
            subject,
            text,
            'on x86-64, Intel\'s runtime has it: pip install "halfweave[cpu]"' if device.kind == "cpu" else remedy,
        )
    if device.meter:
        yield Finding("ok", subject, f"its energy is read from {device.meter}")
    else:
        yield Finding("note", subject, f"its energy is only estimated: {device.no_meter}", device.meter_remedy)
