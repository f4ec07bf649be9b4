"""Build translated kernels with a processor's OpenCL runtime, and launch them."""

import math
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from halfweave.backends.context import Kernel, Size
from halfweave.backends.opencl.context import OpenCLContext

from .memory import ALIGNMENT, SHARED_REACH, HostBuffer, round_up
from .translation import KERNEL_NAME, Translation

_KEPT_BUILDS = 256
_LAUNCH_WORDS = 18  # of `Launch` in state.cl
# An offset that has wrapped around reaches from -1 to 3 times SHARED_REACH, and an instruction's own one further.
_BEFORE_SHARED, _AFTER_SHARED = 2 * SHARED_REACH, 4 * SHARED_REACH + ALIGNMENT
_AROUND_LOCAL = 4096  # so that an access just outside a local array does not change a thread's registers


class Outcome(NamedTuple):
    seconds: float
    fault: int  # 0 if there was none
    failed_condition: int  # the address of an assertion's text


class Runtime:
    """Runs one launch at a time, on all cores, and waits for it."""

    def __init__(self, device: Any) -> None:
        """`device` is PyOpenCL's. It has to be a processor, since kernels use the host's addresses."""
        self.opencl = OpenCLContext(device)
        self._workers = int(device.max_compute_units)
        self._record = np.zeros(_LAUNCH_WORDS, np.uint64)
        self._scratch = HostBuffer(0)
        # A variant often leaves some kernels as they were.
        self._builds: LRUCache[str, Kernel] = LRUCache(_KEPT_BUILDS)

    def build(self, translation: Translation) -> Kernel:
        if translation.source not in self._builds:
            kernel = self.opencl.compile(translation.source.encode(), ["-w"]).kernel(KERNEL_NAME)
            kernel.set_arguments([np.uint64(self._record.ctypes.data)])
            if self.opencl.compiles_at_launch:
                self._record[:] = 0  # a grid with no blocks
                self._run(kernel)
            self._builds[translation.source] = kernel
        return self._builds[translation.source]

    def launch(
        self,
        kernel: Kernel,
        translation: Translation,
        sizes: tuple[Size, Size],
        dynamic_bytes: int,
        addresses: tuple[int, int],
    ) -> Outcome:
        """`sizes` are the grid and the block, and `addresses` those of the module's variables and the parameters."""
        grid, block = sizes
        threads = math.prod(block) if translation.waits else 1
        # Each worker has its own shared memory, then its threads, and then their local memory.
        local_offset = _AFTER_SHARED + round_up(threads * translation.thread_bytes, _AROUND_LOCAL) + _AROUND_LOCAL
        scratch_bytes = round_up(_BEFORE_SHARED + local_offset + threads * translation.local_bytes, ALIGNMENT)
        if self._scratch.size < self._workers * scratch_bytes:
            self._scratch = HostBuffer(self._workers * scratch_bytes)
        self._record[:] = (
            *(0, 0, 0, 0),  # what the kernel writes
            *addresses,
            *(self._scratch.address + _BEFORE_SHARED, scratch_bytes, _AFTER_SHARED, local_offset),
            *(translation.shared_bytes + dynamic_bytes, dynamic_bytes),
            *grid,
            *block,
        )
        seconds = self._run(kernel)
        return Outcome(seconds, int(self._record[0]), int(self._record[1]))

    def _run(self, kernel: Kernel) -> float:
        # The sizes never change, since PoCL would compile again for others.
        event = kernel.launch((self._workers,), (1,))
        self.opencl.finish()
        return self.opencl.seconds([event])
