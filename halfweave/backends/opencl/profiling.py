"""Measure an OpenCL device's profile."""

from collections.abc import Callable, Sequence
from typing import Any

import pyopencl as cl

from halfweave.backends.context import Context, Kernel
from halfweave.backends.profiling import Chain, DeviceProfiler, Stream, Traits
from halfweave.core.formats import FORMATS, PLAIN_FORMATS
from halfweave.languages.capabilities import Capabilities

from .profile_kernels import ProfileSource


class OpenCLProfiler(DeviceProfiler):
    formats = tuple(PLAIN_FORMATS)
    widths = (1, 2, 4, 8, 16)

    def __init__(
        self,
        context: Context,
        device: Any,
        capabilities: Capabilities,
        still_working: Callable[[], None],
        *,
        complete: bool,
    ) -> None:
        is_processor = bool(device.type & cl.device_type.CPU)
        traits = Traits(
            native_width=device.native_vector_width_float,
            usual_width=max(device.native_vector_width_float if is_processor else 4, 2),
            chain_items=device.max_compute_units * (256 if is_processor else 4096),
            # One size of work-group for each kind of kernel, since PoCL compiles again for each size.
            chain_group=16 if is_processor else None,
            stream_group=min(256, device.max_work_group_size) if is_processor else None,
            cache_bytes=device.global_mem_cache_size,
        )
        super().__init__(context, traits, capabilities, still_working, complete=complete)

    def build(self, streams: Sequence[Stream], chains: Sequence[Chain]) -> dict[str, Kernel]:
        """Halves are a type of their own only where they are computed in, which can take a second program."""
        native_half = self.capabilities.native_half
        source = half_source = ProfileSource(self.capabilities, half_type=native_half)
        # The brief profile stores no halves, so one program does.
        if native_half and self.complete:
            source = ProfileSource(self.capabilities, half_type=False)
        for stream in streams:
            source.add_stream(stream)
        for chain in chains:
            if FORMATS[chain.format].is_storage_only:
                half_source.add_chain(chain)
            else:
                source.add_chain(chain)
        kernels: dict[str, Kernel] = {}
        for distinct in dict.fromkeys([source, half_source]):
            self.still_working()
            program = self.context.compile(distinct.text())
            kernels |= {name: program.kernel(name) for name in distinct.kernels}
        return kernels
