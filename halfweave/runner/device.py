"""This machine's OpenCL devices, and one that is open for work."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np
import pyopencl as cl

from halfweave.core.device_profile import Profile
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl import prelude, words
from halfweave.measure import operating
from halfweave.measure.meters import PCI_DEVICES, Meter, NoMeter, Nvml, Rapl, hwmon

from . import probe, profiling
from .channel import Channel
from .copying import Copier
from .environment import unlisted_drivers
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
    if "cl_amd_device_attribute_query" in device.extensions:
        # ROCm names only the architecture, which boards of different speeds share.
        with suppress(cl.Error):
            name = " ".join(f"{device.board_name_amd} {name}, {device.max_compute_units} compute units".split())
    return Device(name=name, driver=driver, platform=device.platform.name.strip(), kind=kind, number=number)


def pci_address(device: Any) -> str | None:
    """As Linux writes it."""
    with suppress(cl.Error, AttributeError):
        if "cl_nv_device_attribute_query" in device.extensions:
            slot = device.pci_slot_id_nv
            return f"{device.pci_domain_id_nv:04x}:{device.pci_bus_id_nv:02x}:{slot >> 3:02x}.{slot & 7}"
        if "cl_amd_device_attribute_query" in device.extensions:
            at = device.topology_amd  # which names no domain
            ending = f"{at.bus & 255:02x}:{at.device:02x}.{at.function}"
            found = [path.name for path in PCI_DEVICES.glob(f"*:{ending}")]
            return found[0] if len(found) == 1 else None
    return None


class OpenDevice:
    def __init__(self, number: int, cache: Path, powercap: Path, channel: Channel, spelling: str | None = None) -> None:
        self._channel = channel
        self.device = opencl_devices()[number]
        listed = describe(self.device, number)
        address = pci_address(self.device) if listed.kind != "cpu" else None
        # Every runtime on the processor competes for the same cores.
        self._hardware = "cpu" if listed.kind == "cpu" else address or listed.name
        self.compiles_at_launch = "Portable Computing Language" in listed.platform
        channel.working("the driver")
        try:
            self.context = cl.Context([self.device])
            self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
            self.copier = Copier(self.queue)
            self.capabilities = self._capabilities(listed, cache)
            if spelling in words.SPELLINGS:
                self.capabilities = replace(self.capabilities, spelling=spelling)
            self._profile_file = _cache_file(cache, "profile", listed, profiling, probe, prelude, words)
        except (cl.Error, BuildFailed) as error:
            is_spaced = "Intel" in listed.platform and any(" " in path for path in unlisted_drivers())
            hint = "; Intel's runtime does not work from a path with a space, so install it elsewhere" * is_spaced
            raise MachineError(f"a trial kernel fails: {error}{hint}") from None

        self._address, self._powercap, self._is_nvidia = address, powercap, "NVIDIA" in self.device.vendor
        self.meter: Meter | None = None
        no_meter = remedy = None
        try:
            (meter := _meter(listed, address, powercap, is_nvidia=self._is_nvidia)).check()
            self.meter = meter
        except NoMeter as reason:
            no_meter, remedy = str(reason), reason.remedy
        except (OSError, ValueError) as error:
            no_meter, remedy = f"the meter cannot be read: {error}", "the kernel's log may say why"
        found = {
            "double": self.capabilities.double,
            "native_half": self.capabilities.native_half,
            "half_access": self.capabilities.spelling,
            "meter": self.meter and self.meter.source,
            "no_meter": no_meter,
            "meter_remedy": remedy,
        }
        self.description = listed.model_copy(update=found)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with exclusive(self._hardware, self._channel):
            yield

    def _capabilities(self, listed: Device, cache: Path) -> Capabilities:
        path = _cache_file(cache, "device", listed, probe, prelude, words)
        with suppress(OSError, ValueError, TypeError):
            return Capabilities(**json.loads(path.read_bytes()))
        with self.exclusive():
            # Whoever held the lock may have just found it, and a second timing could choose another spelling.
            with suppress(OSError, ValueError, TypeError):
                return Capabilities(**json.loads(path.read_bytes()))
            is_gpu = listed.kind == "gpu"
            capabilities = replace(probe.probe(self.queue, is_gpu=is_gpu), is_gpu=is_gpu)
            _keep(path, json.dumps(asdict(capabilities)))
        return capabilities

    def profile(self, *, complete: bool, fresh: bool = False) -> None:
        """Puts one into the description: the complete one if that is known, and else at least a brief one."""
        profile = None
        with suppress(OSError, ValueError):
            profile = Profile.model_validate_json(self._profile_file.read_bytes())
        if fresh or profile is None or (complete and not profile.complete):
            working = partial(self._channel.working, "profiling the device")
            try:
                with self.exclusive():
                    profile = profiling.Profiler(
                        self.queue, self.copier, self.capabilities, working, complete=complete
                    ).profile()
            except (cl.Error, BuildFailed) as error:
                raise MachineError(f"its profile cannot be measured: {error}", self.description.name) from None
            _keep(self._profile_file, profile.model_dump_json())
        self.description = self.description.model_copy(update={"profile": profile})

    def operating_point(self) -> operating.OperatingPoint:
        point = operating.OperatingPoint()
        if self.description.kind == "cpu":
            point = operating.of_processor(os.sched_getaffinity(0), self._powercap)
        elif self._address:
            point = operating.of_nvidia(self._address) if self._is_nvidia else operating.of_hwmon(self._address)
        return point.model_copy(update={"nominal_mhz": float(self.device.max_clock_frequency) or None})

    def lanes(self, kernel: Any) -> int:
        """How many work-items run in lockstep: a GPU's warp or wavefront, and the floats in a processor's register."""
        if self.description.kind == "cpu":
            return max(int(self.device.native_vector_width_float), 1)
        return int(
            kernel.get_work_group_info(cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, self.device)
        )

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


def _cache_file(cache: Path, kind: str, device: Device, *modules: ModuleType) -> Path:
    """A change to what is measured makes old answers void, and so do other cores."""
    code = b"".join(Path(str(module.__file__)).read_bytes() for module in modules)
    cores = len(os.sched_getaffinity(0)) * (device.kind == "cpu" and kind == "profile")
    return cache / f"{kind}-{hashlib.sha256(f'{device.model}{cores}'.encode() + code).hexdigest()[:16]}.json"


def _keep(path: Path, text: str) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(f".{os.getpid()}")).write_text(text)
        draft.replace(path)


def _meter(device: Device, address: str | None, powercap: Path, *, is_nvidia: bool) -> Meter:
    if device.kind == "cpu":
        return Rapl(powercap)
    if address is None:
        remedy = "meters are read for processors, and for NVIDIA's and AMD's GPUs under their makers' drivers"
        raise NoMeter("the driver does not say which board this device is", remedy)
    return Nvml(address) if is_nvidia else hwmon(address)
