"""Why this machine has no device, no half arithmetic or no meter, and what to do about it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from halfweave.backends.backend import Finding
from halfweave.backends.registry import BACKENDS, DEFAULT_BACKEND
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.measure.meters import PCI_DEVICES
from halfweave.runner.confined_trial import REMEDY, problem_when_confined
from halfweave.runner.handle import Runner
from halfweave.service.settings import SharedSettings


class Diagnosis(NamedTuple):
    works: bool
    findings: list[Finding]


class _Maker(NamedTuple):
    name: str
    node: str  # under /dev, which its kernel driver makes


_MAKERS = {  # by their PCI ids
    "0x10de": _Maker("NVIDIA", "nvidiactl"),
    "0x1002": _Maker("AMD", "kfd"),
    "0x8086": _Maker("Intel", "dri/renderD128"),
}
_GPU_CLASSES = ("0x03", "0x12")  # PCI's displays and accelerators
_CONFINED_SECONDS = 60


def examine() -> Diagnosis:
    findings = [finding for backend in BACKENDS for finding in backend.examine_drivers()]
    devices: list[Device] = []
    try:
        with Runner() as runner:
            devices = runner.devices()
    except MachineError as error:
        findings.append(
            Finding("problem", DEFAULT_BACKEND.title, error.cause, "take the drivers above away one by one")
        )
    findings += unused_gpus(devices)
    for device in devices:
        findings += _examine_device(device)
    findings += _examine_confinement([device for device in devices if device.problem is None])
    works = any(device.problem is None for device in devices)
    if not works:
        remedy = f"install a GPU's driver, or {DEFAULT_BACKEND.advice.cpu_runtime}"
        findings.append(Finding("problem", DEFAULT_BACKEND.title, "no device works", remedy))
    return Diagnosis(works, findings)


def unused_gpus(devices: list[Device], pci: Path = PCI_DEVICES, nodes: Path = Path("/dev")) -> Iterator[Finding]:
    """Explain the GPUs that are on the bus, and that no back end lists."""
    makers = set()
    for folder in pci.glob("*"):
        with suppress(OSError, KeyError):
            if (folder / "class").read_text().startswith(_GPU_CLASSES):
                makers.add(_MAKERS[(folder / "vendor").read_text().strip()])
    for maker in sorted(makers):
        if any(device.kind == "gpu" and maker.name in device.model for device in devices):
            continue
        node = nodes / maker.node
        if not node.exists():
            cause, remedy = f"{node} is missing", "load its kernel driver, or pass the GPU into this container"
        elif not os.access(node, os.R_OK | os.W_OK):
            cause, remedy = f"this user may not open {node}", "join that file's group, usually render or video"
        else:
            cause = f"no {DEFAULT_BACKEND.title} driver answers for it"
            remedy = f"install {DEFAULT_BACKEND.advice.gpu_drivers[maker.name]}"
        yield Finding("problem", f"{maker.name}'s GPU", f"it is on the bus, but {cause}", remedy)


def _examine_confinement(devices: list[Device]) -> Iterator[Finding]:
    """Workers confine the process that runs kernels, and the command line does not."""
    confinement = SharedSettings.load().confinement(_CONFINED_SECONDS, with_device=True).tried()
    if confinement.problem:
        yield Finding("note", "confinement", f"a worker cannot fully confine kernels here: {confinement.problem}")
    for device in devices:
        subject = f"device {device.number}"
        if problem := problem_when_confined(device, confinement):
            yield Finding("problem", subject, f"it does not work confined, as a worker needs it: {problem}", REMEDY)
        else:
            yield Finding("ok", subject, "it works confined, as a worker needs it")


def _examine_device(device: Device) -> Iterator[Finding]:
    subject, advice = f"device {device.number}", DEFAULT_BACKEND.advice
    if device.problem:
        remedy = f"update its driver; on a processor, try {advice.cpu_runtime}"
        yield Finding("problem", subject, f"{device.model} does not work: {device.problem}", remedy)
        return
    yield Finding("ok", subject, f"{device.model} builds and runs kernels")
    if not device.double:
        yield Finding("note", subject, "it has no double", 'set reference = "original" under [quality]')
    if device.native_half:
        yield Finding("ok", subject, "its half arithmetic gives the right bits")
    else:
        text = "half arithmetic does not build, or gives wrong bits, so it is emulated; half storage works"
        remedy = advice.cpu_half if device.kind == "cpu" else "update its driver; NVIDIA's has it from version 520"
        yield Finding("note", subject, text, remedy)
    if device.meter:
        yield Finding("ok", subject, f"its energy is read from {device.meter}")
    else:
        yield Finding("note", subject, f"its energy is only estimated: {device.no_meter}", device.meter_remedy)
