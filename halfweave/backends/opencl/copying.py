"""Copy and fill large buffers on the device."""

from functools import cached_property
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.backends.context import Argument, Kernel

from .programs import OpenCLProgram
from .texts import kernel_text

_GROUP_SIZE, _WORD_BYTES = 1024, 4
_LEAST_BYTES_FOR_KERNEL = 2**19


class Copier:
    """On a processor, kernels do it. Intel's own copy can take three times as long, and its fill forty times."""

    def __init__(self, queue: Any) -> None:
        self._queue = queue
        device = queue.device
        self._uses_kernels = bool(device.type & cl.device_type.CPU) and device.max_work_group_size >= _GROUP_SIZE

    def copy(self, target: Any, source: Any, size: int) -> None:
        """Copy the first `size` bytes."""
        done = self._launch("copy", size, target, source)
        if done < size:
            cl.enqueue_copy(self._queue, target, source, byte_count=size - done, src_offset=done, dst_offset=done)

    def fill(self, target: Any, byte: int, size: int) -> None:
        done = self._launch("fill", size, target, np.uint32(byte * 0x01010101))
        if done < size:
            cl.enqueue_fill_buffer(self._queue, target, np.array([byte], np.uint8), done, size - done)

    def _launch(self, name: str, size: int, *arguments: Argument) -> int:
        """Launch whole work-groups, and tell how many bytes those cover."""
        if not self._uses_kernels or size < _LEAST_BYTES_FOR_KERNEL:
            return 0
        words = size // (_GROUP_SIZE * _WORD_BYTES) * _GROUP_SIZE
        kernel = self._kernels[name]
        kernel.set_arguments(arguments)
        kernel.launch((words,), (_GROUP_SIZE,))
        return words * _WORD_BYTES

    @cached_property
    def _kernels(self) -> dict[str, Kernel]:
        program = OpenCLProgram(self._queue, kernel_text("copy.cl").encode())
        return {name: program.kernel(name) for name in ("copy", "fill")}
