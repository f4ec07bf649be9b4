"""Compile OpenCL programs, and launch their kernels."""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import pyopencl as cl

from halfweave.backends.context import Argument, Event, Kernel, Program, Size
from halfweave.backends.errors import LaunchFailed
from halfweave.languages.opencl.flags import for_driver

from .devices import kind_of
from .errors import WRONG_LAUNCH_SIZE, build_error, calls_driver, device_error

# Intel's build log is never empty.
warnings.simplefilter("ignore", cl.CompilerWarning)


class OpenCLProgram(Program):
    def __init__(self, queue: Any, source: bytes, options: Sequence[str] = ()) -> None:
        self._queue = queue
        gpu_vendor = queue.device.vendor if kind_of(queue.device) == "gpu" else None
        try:
            self.native: Any = cl.Program(queue.context, source).build(for_driver(options, gpu_vendor))
        except cl.Error as error:
            raise build_error(error) from None

    @calls_driver
    def kernel(self, name: str) -> Kernel:
        return OpenCLKernel(self._queue, self, cl.Kernel(self.native, name))


class OpenCLKernel(Kernel):
    """Every launch calls `set_arguments` and `launch`, so those catch errors themselves, which saves a call."""

    def __init__(self, queue: Any, program: Program, native: Any) -> None:
        self.program = program
        self._queue = queue
        self._native = native
        # PoCL ends the process at such a launch.
        self._own_local_bytes = self._group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE)
        self._fits = self._own_local_bytes <= queue.device.local_mem_size

    def set_arguments(self, arguments: Iterable[Argument], first: int = 0) -> None:
        set_argument = self._native.set_arg
        try:
            for position, argument in enumerate(arguments, first):
                set_argument(position, argument)
        except cl.Error as error:
            raise device_error(error) from None

    def launch(self, global_size: Size, local_size: Size | None = None, offset: Size | None = None) -> Event:
        if not self._fits:
            room = self._queue.device.local_mem_size
            raise LaunchFailed(f"it has {self._own_local_bytes:,} bytes of __local memory, and the device {room:,}")
        try:
            return cl.enqueue_nd_range_kernel(self._queue, self._native, global_size, local_size, offset)
        except cl.Error as error:
            if error.code in WRONG_LAUNCH_SIZE or self._lacks_resources(error, local_size):
                raise LaunchFailed(str(error), self._group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE)) from None
            raise device_error(error) from None

    @calls_driver
    def _lacks_resources(self, error: cl.Error, local_size: Size | None) -> bool:
        """Too few registers or too little local memory give the same error as a context that is broken."""
        if error.code != cl.status_code.OUT_OF_RESOURCES:
            return False
        self._queue.finish()  # which fails if it is
        limits = cl.kernel_work_group_info
        has_too_many_items = math.prod(local_size or ()) > self._group_info(limits.WORK_GROUP_SIZE)
        return has_too_many_items or self._group_info(limits.LOCAL_MEM_SIZE) > self._queue.device.local_mem_size

    @property
    def lanes(self) -> int:
        device = self._queue.device
        if kind_of(device) == "cpu":
            return max(int(device.native_vector_width_float), 1)
        return self._group_info(cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE)

    @calls_driver
    def _group_info(self, question: int) -> int:
        return int(self._native.get_work_group_info(question, self._queue.device))
