"""Why this machine has no device, no half arithmetic or no meter, and what to do about it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from halfweave.backends.backend import Finding
from halfweave.backends.pci import gpu_makers
from halfweave.backends.registry import BACKENDS, DEFAULT_BACKEND, LANGUAGE_NAMES, USUAL_LANGUAGE, backend_for
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.measure.meters import PCI_DEVICES
from halfweave.runner.confined_trial import REMEDY, problem_when_confined
from halfweave.runner.handle import Runner
from halfweave.service.settings import SharedSettings


class Diagnosis(NamedTuple):
    works: bool
    findings: list[Finding]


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
    """Explain the GPUs that are on the bus, and that a back end which could run them does not list."""
    for maker in sorted(gpu_makers(pci)):
        own = [device for device in devices if device.kind == "gpu" and maker.name in device.model]
        subject = f"{maker.name}'s GPU"
        if not own and (closed := _why_closed(nodes / maker.node)):
            yield Finding("problem", subject, f"it is on the bus, but {closed[0]}", closed[1])
            continue
        for language in LANGUAGE_NAMES:
            backend = backend_for(language)
            if maker.name in backend.advice.gpu_drivers and not any(language in device.languages for device in own):
                text = f"it is on the bus, but no {backend.title} driver answers for it"
                remedy = f"install {backend.advice.gpu_drivers[maker.name]}"
                yield Finding("note" if own else "problem", subject, text, remedy)


def _why_closed(node: Path) -> tuple[str, str] | None:
    """The cause and its remedy."""
    if not node.exists():
        return f"{node} is missing", "load its kernel driver, or pass the GPU into this container"
    if not os.access(node, os.R_OK | os.W_OK):
        return f"this user may not open {node}", "join that file's group, usually render or video"
    return None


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
    subject, advice = f"device {device.number}", backend_for(device.languages[0]).advice
    if device.problem:
        remedy = f"update its driver; on a processor, try {advice.cpu_runtime}"
        if USUAL_LANGUAGE not in device.languages:
            remedy = advice.no_device
        yield Finding("problem", subject, f"{device.model} does not work: {device.problem}", remedy)
        return
    yield Finding("ok", subject, f"{device.model} builds and runs kernels")
    if device.emulated:
        yield Finding("note", subject, "it finds a CUDA variant's errors, and tells nothing of its speed or energy")
        return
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
