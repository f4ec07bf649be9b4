"""This machine's OpenCL devices, and one that is open for work."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyopencl as cl

from ..errors import MachineError
from ..measure.energy import Meter, NoMeter, Nvml, Rapl
from ..outline import Device
from ..weave import opencl, prelude
from ..weave.opencl import Dialect
from . import probe
from .channel import Channel
from .lock import exclusive
from .programs import BuildFailed, build, run_on

_MACRO_BYTES = 2**16

# Intel's build log is never empty.
warnings.simplefilter("ignore", cl.CompilerWarning)


def opencl_devices() -> list[Any]:
    devices = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += platform.get_devices()
    return devices


def describe(device: Any, number: int) -> Device:
    kind: Literal["gpu", "cpu", "other"] = "other"
    if device.type & (cl.device_type.GPU | cl.device_type.CPU):
        kind = "gpu" if device.type & cl.device_type.GPU else "cpu"
    name, driver = " ".join(device.name.split()), device.driver_version.strip()
    return Device(name=name, driver=driver, platform=device.platform.name.strip(), kind=kind, number=number)


def pci_address(device: Any) -> str | None:
    with suppress(cl.Error):
        slot, bus = device.pci_slot_id_nv, device.pci_bus_id_nv
        return f"{device.pci_domain_id_nv:08x}:{bus:02x}:{slot >> 3:02x}.{slot & 7}"
    return None


class OpenDevice:
    def __init__(self, number: int, cache: Path, powercap: Path, channel: Channel) -> None:
        self._channel = channel
        self.device = opencl_devices()[number]
        listed = describe(self.device, number)
        address = pci_address(self.device) if "cl_nv_device_attribute_query" in self.device.extensions else None
        # Every runtime on the processor competes for the same cores.
        self._hardware = "cpu" if listed.kind == "cpu" else address or listed.name
        self.compiles_at_launch = "Portable Computing Language" in listed.platform
        channel.working("the driver")
        try:
            self.context = cl.Context([self.device])
            self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
            self.dialect = self._dialect(listed, cache)
        except (cl.Error, BuildFailed) as error:
            raise MachineError(f"a trial kernel fails: {error}") from None

        self.meter: Meter | None = None
        no_meter = None
        try:
            self.meter = _meter(listed, address, powercap)
        except NoMeter as reason:
            no_meter = str(reason)
        found = {
            "double": self.dialect.double,
            "native_half": self.dialect.native_half,
            "half_access": self.dialect.spelling,
            "meter": self.meter and self.meter.source,
            "no_meter": no_meter,
        }
        self.description = listed.model_copy(update=found)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with exclusive(self._hardware, self._channel):
            yield

    def _dialect(self, listed: Device, cache: Path) -> Dialect:
        # A change to what is probed makes old answers void.
        probed = b"".join(Path(str(module.__file__)).read_bytes() for module in (probe, prelude, opencl))
        path = cache / f"device-{hashlib.sha256(listed.model.encode() + probed).hexdigest()[:16]}.json"
        with suppress(OSError, ValueError, TypeError):
            return Dialect(**json.loads(path.read_bytes()))
        with self.exclusive():
            dialect = probe.probe(self.queue, is_gpu=listed.kind == "gpu")
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            (draft := path.with_suffix(f".{os.getpid()}")).write_text(json.dumps(asdict(dialect)))
            draft.replace(path)
        return dialect

    def macros(self, names: Sequence[str], flags: Sequence[str]) -> dict[str, str]:
        """What the device's compiler defines these as."""
        lines = "".join(f'#ifdef {name}\n"{name}=" HALFWEAVE_EXPAND({name}) "\\n"\n#endif\n' for name in names)
        source = f"""
            #define HALFWEAVE_QUOTE(...) #__VA_ARGS__
            #define HALFWEAVE_EXPAND(name) HALFWEAVE_QUOTE(name)
            __constant char text[] = ""\n{lines};
            __kernel void tell(__global char *out) {{
                for (int i = 0; i < sizeof text && i < {_MACRO_BYTES}; i++) out[i] = text[i];
            }}"""
        told = np.zeros(_MACRO_BYTES, np.uint8)
        with self.exclusive():
            try:
                run_on(self.queue, build(self.context, source.encode("latin-1"), flags), "tell", (1,), told)
            except BuildFailed as error:
                raise MachineError(f"the device does not build with these options: {error}") from None
        pairs = (line.partition("=") for line in told.tobytes().rstrip(b"\0").decode("latin-1").splitlines())
        return {name: value for name, _, value in pairs}


def _meter(device: Device, nvidia_address: str | None, powercap: Path) -> Meter:
    if device.kind == "cpu":
        return Rapl(powercap)
    if nvidia_address:
        return Nvml(nvidia_address)
    raise NoMeter("energy is read from NVML for NVIDIA's GPUs and from RAPL for processors, and this device is neither")
