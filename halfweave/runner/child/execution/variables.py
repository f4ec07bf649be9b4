"""Save and restore a program's program-scope and static variables, which every pass has to find as at first."""

import numpy as np

from halfweave.backends.context import Context, Program
from halfweave.transforms.builds.program_scope import COPY_KERNEL, SIZE_KERNEL

_GROUP_SIZE = 64  # a global size that is a multiple of it leaves the driver a good work-group size


class ProgramVariables:
    """This works on a device whose kernels share them."""

    def __init__(self, context: Context, program: Program, prefix: str) -> None:
        """It saves their bytes, so none of the program's own kernels may have run yet."""
        size = np.zeros(1, np.uint64)
        context.run(program.kernel(prefix + SIZE_KERNEL), (1,), size)
        self._context = context
        self._work_items = (int(size[0]) // _GROUP_SIZE + 1) * _GROUP_SIZE
        self._saved = context.allocate(self._work_items)
        self._kernel = program.kernel(prefix + COPY_KERNEL)
        self._kernel.set_arguments([self._saved])
        self._copy(restore=False)

    def restore(self) -> None:
        self._copy(restore=True)

    def _copy(self, *, restore: bool) -> None:
        self._kernel.set_arguments([np.int32(restore)], first=1)
        self._kernel.launch((self._work_items,))
        self._context.finish()
