"""Copy and fill large buffers on the device."""

from functools import cached_property
from typing import Any

import numpy as np
import pyopencl as cl

from .programs import build

_GROUP, _WORD_BYTES = 1024, 4
_LEAST_FOR_KERNEL = 2**19  # bytes
_SOURCE = b"""
__kernel void copy(__global uint *to, __global const uint *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
__kernel void fill(__global uint *to, uint word) { to[get_global_id(0)] = word; }
"""


class Copier:
    """On a processor, kernels do it. Intel's own copy can take three times as long, and its fill forty times."""

    def __init__(self, queue: Any) -> None:
        self._queue = queue
        device = queue.device
        self._uses_kernels = bool(device.type & cl.device_type.CPU) and device.max_work_group_size >= _GROUP

    def copy(self, target: Any, source: Any, size: int) -> None:
        """The first `size` bytes."""
        done = self._launch("copy", size, target, source)
        if done < size:
            cl.enqueue_copy(self._queue, target, source, byte_count=size - done, src_offset=done, dst_offset=done)

    def fill(self, target: Any, byte: int, size: int) -> None:
        done = self._launch("fill", size, target, np.uint32(byte * 0x01010101))
        if done < size:
            cl.enqueue_fill_buffer(self._queue, target, np.array([byte], np.uint8), done, size - done)

    def _launch(self, name: str, size: int, *arguments: Any) -> int:
        """On whole work-groups. Tells how many bytes those cover."""
        if not self._uses_kernels or size < _LEAST_FOR_KERNEL:
            return 0
        kernel, words = self._kernels[name], size // (_GROUP * _WORD_BYTES) * _GROUP
        for position, argument in enumerate(arguments):
            kernel.set_arg(position, argument)
        cl.enqueue_nd_range_kernel(self._queue, kernel, (words,), (_GROUP,))
        return words * _WORD_BYTES

    @cached_property
    def _kernels(self) -> dict[str, Any]:
        built = build(self._queue.context, _SOURCE)
        return {name: built.kernel(name) for name in ("copy", "fill")}
