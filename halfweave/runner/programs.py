"""Build OpenCL programs, and run small ones on host arrays."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyopencl as cl

from halfweave.core.arrays import Array
from halfweave.transforms.builds.together import Part, name_in_copy, together

_LOG_LENGTH = 2000


class BuildFailed(Exception):
    pass


class Built(NamedTuple):
    program: Any
    copy: int | None = None  # its number in a program that it shares

    def kernel(self, name: str) -> Any:
        return cl.Kernel(self.program, name if self.copy is None else name_in_copy(name, self.copy))


def build_together(context: Any, parts: Sequence[Part], options: Sequence[str] = ()) -> list[Built]:
    shared = build(context, together(parts), options)
    return [Built(shared.program, copy) for copy in range(len(parts))]


def build(context: Any, source: bytes, options: Sequence[str] = ()) -> Built:
    try:
        return Built(cl.Program(context, source).build(list(options)))
    except cl.Error as error:
        # PyOpenCL wraps the compiler's log in lines of its own, and PoCL's names temporary files.
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        causes = [line for line in lines if "error" in line.lower()] or lines[:3]
        log = re.sub(r"\S*tempfile_\w+\.cl:| <Spelling=.*?:\d+:\d+>", "", "; ".join(causes))
        raise BuildFailed(log[:_LOG_LENGTH]) from None


def seconds_of(event: Any) -> float:
    return float(event.profile.end - event.profile.start) * 1e-9


def run_on(queue: Any, program: Built, name: str, size: tuple[int, ...], *arrays: Array, repeats: int = 1) -> float:
    """Run a kernel whose arguments are all buffers, read the last back, and give the shortest time."""
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays]
    kernel = program.kernel(name)
    for position, buffer in enumerate(buffers):
        kernel.set_arg(position, buffer)
    events = [cl.enqueue_nd_range_kernel(queue, kernel, size, None) for _ in range(repeats)]
    cl.enqueue_copy(queue, arrays[-1], buffers[-1])
    return min(map(seconds_of, events))
