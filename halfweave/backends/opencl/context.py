"""An open OpenCL device as a `Context`."""

import itertools
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave import backends, languages
from halfweave.backends.context import Argument, Buffer, Context, Event, Image, Limits, Program
from halfweave.backends.errors import OutOfMemory
from halfweave.campaign.images import ImageFormat, Sampler
from halfweave.core import formats
from halfweave.core.arrays import Array
from halfweave.core.device_profile import Profile
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.words import SPELLINGS

from .copying import Copier
from .devices import cache_bytes, hardware_of, kind_of, shares_variables
from .errors import calls_driver
from .probe import probe, run_trial
from .profiling import OpenCLProfiler
from .programs import OpenCLProgram
from .texts import kernel_text

_MACRO_BYTES = 2**16
_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)  # in bytes, that OpenCL fills with
_POLL_SECONDS = 0.0005
_PAGE_BYTES, _LEAST_BYTES_FOR_OFFSET = 4096, 2**20
_OFFSET_STEP = 11  # odd, so that every aligned place in a page is used before one repeats


class OpenCLContext(Context):
    unoptimised_flags = ("-cl-opt-disable",)
    local_memory_name = "__local memory"
    half_spellings = tuple(SPELLINGS)
    probe_folders = tuple(Path(package.__path__[0]) for package in (backends, languages, formats))

    @calls_driver
    def __init__(self, device: Any) -> None:
        self.device = device
        self.native: Any = cl.Context([device])
        self.queue: Any = cl.CommandQueue(self.native, properties=cl.command_queue_properties.PROFILING_ENABLE)
        self._copier = Copier(self.queue)
        self._large_buffers = itertools.count()
        self.limits = Limits(device.global_mem_size, device.max_mem_alloc_size, device.local_mem_size)
        self.hardware = hardware_of(device)
        self.timer_step = device.profiling_timer_resolution * 1e-9
        self.compiles_at_launch = "Portable Computing Language" in device.platform.name
        self.shares_variables = shares_variables(device)

    def compile(self, source: bytes, options: Sequence[str] = (), symbols: Collection[str] = ()) -> Program:
        return OpenCLProgram(self.queue, source, options)

    def macros(self, names: Sequence[str], options: Sequence[str]) -> dict[str, str]:
        lines = "".join(f'#ifdef {name}\n"{name}=" HALFWEAVE_EXPAND({name}) "\\n"\n#endif\n' for name in names)
        source = kernel_text("macros.cl", lines=lines, most_bytes=_MACRO_BYTES)
        text = np.zeros(_MACRO_BYTES, np.uint8)
        self.run(self.compile(source.encode("latin-1"), options).kernel("tell"), (1,), text)
        definitions = (line.partition("=") for line in text.tobytes().rstrip(b"\0").decode("latin-1").splitlines())
        return {name: value for name, _, value in definitions}

    @calls_driver
    def allocate(self, size: int) -> Buffer:
        if size > self.limits.buffer_bytes:  # NVIDIA's driver takes any size, until the buffer is used
            raise OutOfMemory(f"{size:,} bytes are over the device's limit for one buffer")
        offset = self._next_offset(size)
        whole = cl.Buffer(self.native, cl.mem_flags.READ_WRITE, offset + size)
        buffer: Buffer = whole.get_sub_region(offset, size) if offset else whole
        return buffer

    def _next_offset(self, size: int) -> int:
        """Where in its first page a new buffer starts.

        A CPU driver starts large buffers on a page boundary, so their elements of one index share a set of the L1
        cache. On Zen 3, two of them then evict each other at some addresses, and those differ in every process.
        """
        if kind_of(self.device) != "cpu" or size < _LEAST_BYTES_FOR_OFFSET:
            return 0
        alignment: int = self.device.mem_base_addr_align // 8
        offset = next(self._large_buffers) * _OFFSET_STEP * alignment % _PAGE_BYTES
        return offset if offset + size <= self.limits.buffer_bytes else 0

    @calls_driver
    def write(self, buffer: Any, values: Array, offset: int = 0) -> None:
        cl.enqueue_copy(self.queue, buffer, values, dst_offset=offset)

    @calls_driver
    def read(self, buffer: Any, into: Array, offset: int = 0) -> None:
        cl.enqueue_copy(self.queue, into, buffer, src_offset=offset)

    @calls_driver
    def copy(self, target: Any, source: Any, size: int, target_offset: int = 0, source_offset: int = 0) -> None:
        if target_offset or source_offset:
            cl.enqueue_copy(
                self.queue, target, source, byte_count=size, src_offset=source_offset, dst_offset=target_offset
            )
        else:
            self._copier.copy(target, source, size)

    @calls_driver
    def fill(self, buffer: Any, pattern: Array, size: int, offset: int = 0) -> None:
        if pattern.size == 1 and not offset:
            self._copier.fill(buffer, pattern.item(), size)
        elif pattern.size in _PATTERN_SIZES:
            cl.enqueue_fill_buffer(self.queue, buffer, pattern, offset, size)
        else:
            self.write(buffer, np.tile(pattern, size // pattern.size), offset)

    @calls_driver
    def image(self, format_: ImageFormat, shape: tuple[int, ...]) -> Image:
        order = getattr(cl.channel_order, format_.order.upper())
        type_ = getattr(cl.channel_type, format_.type.upper())
        return cl.create_image(self.native, cl.mem_flags.READ_WRITE, cl.ImageFormat(order, type_), shape[::-1])

    @calls_driver
    def write_image(self, image: Image, shape: tuple[int, ...], values: Array) -> None:
        cl.enqueue_copy(self.queue, image, values, origin=(0,) * len(shape), region=shape[::-1])

    @calls_driver
    def read_image(self, image: Image, shape: tuple[int, ...], into: Array) -> None:
        cl.enqueue_copy(self.queue, into, image, origin=(0,) * len(shape), region=shape[::-1])

    @calls_driver
    def sampler(self, sampler: Sampler) -> Argument:
        addressing = getattr(cl.addressing_mode, sampler.addressing.upper())
        filter_ = getattr(cl.filter_mode, sampler.filter.upper())
        return cl.Sampler(self.native, sampler.normalized, addressing, filter_)

    def local_memory(self, size: int) -> Argument:
        return cl.LocalMemory(size)

    @calls_driver
    def finish(self) -> None:
        self.queue.finish()

    @calls_driver
    def wait_for_start(self, event: Event) -> None:
        self.queue.flush()
        while event.command_execution_status > cl.command_execution_status.RUNNING:
            time.sleep(_POLL_SECONDS)

    @calls_driver
    def seconds(self, events: Iterable[Event]) -> float:
        start, end = cl.profiling_info.START, cl.profiling_info.END
        nanoseconds: int = sum(event.get_profiling_info(end) - event.get_profiling_info(start) for event in events)
        return nanoseconds * 1e-9

    def cache_bytes(self) -> int:
        return cache_bytes(self.device)

    def run_trial_kernel(self) -> None:
        run_trial(self, self.compile(kernel_text("trial.cl").encode()))

    def probe(self) -> Capabilities:
        return probe(self, is_gpu=kind_of(self.device) == "gpu")

    @calls_driver
    def profile(self, capabilities: Capabilities, still_working: Callable[[], None], *, complete: bool) -> Profile:
        return OpenCLProfiler(self, self.device, capabilities, still_working, complete=complete).profile()
