"""The emulator as a `Context`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfweave import backends, languages
from halfweave.backends import nvrtc
from halfweave.backends.context import Argument, Buffer, Context, Event, Hardware, Image, Program, PtxEdit
from halfweave.backends.errors import DeviceError, LaunchFailed, OutOfMemory
from halfweave.campaign.images import ImageFormat, Sampler
from halfweave.core.arrays import Array
from halfweave.core.device_profile import Profile
from halfweave.core.errors import MachineError
from halfweave.languages.capabilities import Capabilities
from halfweave.transforms.builds.together import Part

from .faults import PendingFault
from .launches import Runtime
from .limits import ARCHITECTURE, SHARED_BYTES, WARP_SIZE
from .memory import HostBuffer
from .modules import LoadedModule
from .programs import EmulatedProgram, SharedMemory, Symbol

_NO_TEXTURES = "the emulator has no textures"
# A runtime that drops subnormals, or that cannot resume a thread, gets this wrong.
_TRIAL = b"""
extern "C" __global__ void trial(float *x) { x[threadIdx.x] = __shfl_xor_sync(~0u, x[threadIdx.x], 1) / 3; }
"""


class EmulatorContext(Context):
    hardware = Hardware(vendor="Halfweave", pci_address=None, nominal_mhz=None, is_integrated=True, items_to_fill=0)
    local_memory_name = "__shared__ memory"
    half_spellings = ()
    probe_folders = tuple(Path(package.__path__[0]) for package in (backends, languages))

    def __init__(self, device: Any) -> None:
        """`device` is one of `devices.runtimes`."""
        self._runtime = Runtime(device)
        self._pending = PendingFault()
        self.limits = self._runtime.opencl.limits._replace(local_bytes=SHARED_BYTES)
        self.timer_step = self._runtime.opencl.timer_step

    def compile(self, source: bytes, options: Sequence[str] = (), symbols: Collection[str] = ()) -> Program:
        return self._load(nvrtc.compile(source, options, symbols, ARCHITECTURE))

    def compile_together(self, parts: Sequence[Part], options: Sequence[str] = ()) -> list[Program]:
        return [self._load(compiled) for compiled in nvrtc.compile_together(parts, options, ARCHITECTURE)]

    def compile_edited(self, source: bytes, options: Sequence[str], symbols: Collection[str], edit: PtxEdit) -> Program:
        return self._load(nvrtc.compile_edited(source, options, symbols, ARCHITECTURE, edit))

    def _load(self, compiled: nvrtc.Compiled) -> Program:
        return EmulatedProgram(LoadedModule(self._runtime, compiled.ptx), compiled.names, self._pending)

    def macros(self, names: Sequence[str], options: Sequence[str]) -> dict[str, str]:
        return nvrtc.macros(names, options, ARCHITECTURE)

    def allocate(self, size: int) -> Buffer:
        if size > self.limits.buffer_bytes:
            raise OutOfMemory(f"{size:,} bytes are over the emulator's limit for one buffer")
        return HostBuffer(size)

    def write(self, buffer: Any, values: Array, offset: int = 0) -> None:
        self.finish()
        buffer.part(offset, values.nbytes)[:] = _as_bytes(np.ascontiguousarray(values))

    def read(self, buffer: Any, into: Array, offset: int = 0) -> None:
        self.finish()
        _as_bytes(into)[:] = buffer.part(offset, into.nbytes)

    def copy(self, target: Any, source: Any, size: int, target_offset: int = 0, source_offset: int = 0) -> None:
        target.part(target_offset, size)[:] = source.part(source_offset, size)

    def fill(self, buffer: Any, pattern: Array, size: int, offset: int = 0) -> None:
        # As rows of a few bytes, NumPy would take ten times as long.
        whole = f"V{pattern.size}" if pattern.size not in (1, 2, 4, 8) else f"u{pattern.size}"
        buffer.part(offset, size).view(whole)[:] = pattern.view(whole)[0]

    def image(self, format_: ImageFormat, shape: tuple[int, ...]) -> Image:
        raise LaunchFailed(_NO_TEXTURES)

    def write_image(self, image: Image, shape: tuple[int, ...], values: Array) -> None:
        raise LaunchFailed(_NO_TEXTURES)

    def read_image(self, image: Image, shape: tuple[int, ...], into: Array) -> None:
        raise LaunchFailed(_NO_TEXTURES)

    def sampler(self, sampler: Sampler) -> Argument:
        raise LaunchFailed(_NO_TEXTURES)

    def local_memory(self, size: int) -> Argument:
        return SharedMemory(size)

    def symbol(self, name: str, buffer: Any, size: int, *, is_written: bool) -> Argument:
        return Symbol(name, buffer.part(0, size), is_written)

    def finish(self) -> None:
        self._pending.raise_if_any()

    def wait_for_start(self, event: Event) -> None:
        self.finish()

    def seconds(self, events: Iterable[Event]) -> float:
        return float(sum(events))

    def cache_bytes(self) -> int:
        return 0

    def run_trial_kernel(self) -> None:
        values = np.geomspace(1e-44, 1e30, WARP_SIZE).astype(np.float32)
        wanted = values.reshape(-1, 2)[:, ::-1].ravel() / np.float32(3)
        self.run(self.compile(_TRIAL).kernel("trial"), (WARP_SIZE,), values)
        if not np.array_equal(values, wanted):
            raise MachineError("a trial kernel gives wrong results")

    def probe(self) -> Capabilities:
        self.run_trial_kernel()
        return Capabilities(native_half=True, double=True, is_gpu=True)

    def profile(self, capabilities: Capabilities, still_working: Callable[[], None], *, complete: bool) -> Profile:
        raise DeviceError("the emulator's speed says nothing about a GPU's")


def _as_bytes(values: Array) -> Array:
    return values.reshape(-1, copy=False).view(np.uint8)
