"""An open NVIDIA GPU as a `Context`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from halfweave import backends, languages
from halfweave.backends import nvrtc
from halfweave.backends.context import Argument, Buffer, Context, Event, Image, Program, PtxEdit
from halfweave.backends.errors import LaunchFailed, OutOfMemory
from halfweave.campaign.images import ImageFormat, Sampler
from halfweave.core import formats
from halfweave.core.arrays import Array
from halfweave.core.device_profile import Profile
from halfweave.languages.capabilities import Capabilities
from halfweave.transforms.builds.together import Part

from . import memory
from .arguments import SharedMemory, Symbol
from .devices import Gpu
from .modules import Module
from .probe import probe, run_trial
from .profiling import CudaProfiler
from .programs import CudaProgram
from .stream import Stream
from .texts import kernel_text
from .timing import TIMER_STEP, Launcher

_NO_TEXTURES = "the CUDA back end has no textures"


def architecture_for(capability: int) -> str:
    """A GPU that is newer than NVRTC gets PTX, which its driver then compiles."""
    known = max(architecture for architecture in nvrtc.architectures() if architecture <= capability)
    return f"sm_{known}" if known == capability else f"compute_{known}"


class CudaContext(Context):
    timer_step = TIMER_STEP
    local_memory_name = "__shared__ memory"
    half_spellings = ()
    probe_folders = tuple(Path(package.__path__[0]) for package in (backends, languages, formats))

    def __init__(self, gpu: Gpu) -> None:
        nvrtc.version()  # which says what to install, if it does not load
        self._gpu = gpu
        self.limits = gpu.limits()
        self.hardware = gpu.hardware()
        self.architecture = architecture_for(gpu.capability)
        self._stream = Stream(gpu.handle)
        self._launcher = Launcher(
            Module(self._stream, nvrtc.compile(kernel_text("hold.cu"), (), (), self.architecture))
        )

    def compile(self, source: bytes, options: Sequence[str] = (), symbols: Collection[str] = ()) -> Program:
        return self._load(nvrtc.compile(source, options, symbols, self.architecture))

    def compile_together(self, parts: Sequence[Part], options: Sequence[str] = ()) -> list[Program]:
        return [self._load(compiled) for compiled in nvrtc.compile_together(parts, options, self.architecture)]

    def compile_edited(self, source: bytes, options: Sequence[str], symbols: Collection[str], edit: PtxEdit) -> Program:
        return self._load(nvrtc.compile_edited(source, options, symbols, self.architecture, edit))

    def _load(self, compiled: nvrtc.Compiled) -> Program:
        return CudaProgram(Module(self._stream, compiled), self._launcher, self.limits.local_bytes)

    def macros(self, names: Sequence[str], options: Sequence[str]) -> dict[str, str]:
        return nvrtc.macros(names, options, self.architecture)

    def allocate(self, size: int) -> Buffer:
        if size > self.limits.buffer_bytes:
            raise OutOfMemory(f"{size:,} bytes are more than the device's memory")
        return memory.CudaBuffer(self._stream, size)

    def write(self, buffer: Any, values: Array, offset: int = 0) -> None:
        memory.write(self._stream, buffer.address_of(offset, values.nbytes), values)

    def read(self, buffer: Any, into: Array, offset: int = 0) -> None:
        memory.read(self._stream, buffer.address_of(offset, into.nbytes), into)

    def copy(self, target: Any, source: Any, size: int, target_offset: int = 0, source_offset: int = 0) -> None:
        memory.copy(self._stream, target.address_of(target_offset, size), source.address_of(source_offset, size), size)

    def fill(self, buffer: Any, pattern: Array, size: int, offset: int = 0) -> None:
        memory.fill(self._stream, buffer.address_of(offset, size), pattern, size)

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
        return Symbol(name, buffer, size, is_written)

    def finish(self) -> None:
        self._stream.finish()

    def wait_for_start(self, event: Event) -> None:
        self._launcher.wait_for_start(event)

    def seconds(self, events: Iterable[Event]) -> float:
        return self._launcher.seconds(events)

    def cache_bytes(self) -> int:
        return self._gpu.cache_bytes

    def run_trial_kernel(self) -> None:
        run_trial(self)

    def probe(self) -> Capabilities:
        return probe(self)

    def profile(self, capabilities: Capabilities, still_working: Callable[[], None], *, complete: bool) -> Profile:
        return CudaProfiler(self, self._gpu, capabilities, still_working, complete=complete).profile()
