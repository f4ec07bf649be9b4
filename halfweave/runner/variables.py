"""A built program's program-scope and static variables, which every pass has to find as they were at first."""

from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.transforms.builds.program_scope import COPY_KERNEL, SIZE_KERNEL

from .programs import Built, run_on

_GROUP = 64  # a global size that is a multiple of it leaves the driver a good work-group size


def shares_variables(device: Any) -> bool:
    """Without the feature, PoCL still builds such variables, but each compiled form of each kernel has its own."""
    try:
        return bool(device.max_global_variable_size)
    except cl.Error:  # OpenCL 1.2 has no such query
        return False


class ProgramVariables:
    """On a device whose kernels share them."""

    def __init__(self, queue: Any, built: Built, prefix: str) -> None:
        """Saves their bytes, so none of the program's own kernels may have run yet."""
        size = np.zeros(1, np.uint64)
        run_on(queue, built, prefix + SIZE_KERNEL, (1,), size)
        self._queue = queue
        self._items = (int(size[0]) // _GROUP + 1) * _GROUP
        self._saved = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self._items)
        self._kernel = built.kernel(prefix + COPY_KERNEL)
        self._kernel.set_arg(0, self._saved)
        self._copy(restore=False)

    def restore(self) -> None:
        self._copy(restore=True)

    def _copy(self, *, restore: bool) -> None:
        self._kernel.set_arg(1, np.int32(restore))
        cl.enqueue_nd_range_kernel(self._queue, self._kernel, (self._items,), None).wait()
