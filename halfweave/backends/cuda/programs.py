"""A loaded module as a `Program`, and the launches of its kernels."""

from collections.abc import Iterable
from typing import Any

from cuda.bindings import driver as cu

from halfweave.backends.context import Argument, Event, Kernel, Program, Size, Variables
from halfweave.backends.errors import LaunchFailed

from . import memory
from .arguments import Arguments
from .driver import Result, attempt, call, checked
from .grids import grid_and_block
from .modules import Module, SavedVariables
from .timing import Launcher

_WARP = 32
_Attribute = cu.CUfunction_attribute
_DYNAMIC_SHARED = _Attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES


class CudaProgram(Program):
    def __init__(self, module: Module, launcher: Launcher, most_shared_bytes: int) -> None:
        self.module = module
        self.launcher = launcher
        self.most_shared_bytes = most_shared_bytes  # of a block, static and dynamic

    def kernel(self, name: str) -> Kernel:
        return CudaKernel(self, self.module.function(name))

    def save_variables(self) -> Variables:
        return SavedVariables(self.module)


class CudaKernel(Kernel):
    program: CudaProgram

    def __init__(self, program: CudaProgram, function: Any) -> None:
        self.program = program
        self._function = function
        self._stream = program.module.stream
        self._arguments = Arguments(program.module, _parameter_sizes(function))
        self._most_threads = self._attribute(_Attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        self._allowed_shared_bytes = 0  # dynamic ones, as far as it is known

    def set_arguments(self, arguments: Iterable[Argument], first: int = 0) -> None:
        self._arguments.set(arguments, first)

    def launch(self, global_size: Size, local_size: Size | None = None, offset: Size | None = None) -> Event:
        if offset and any(offset):
            raise LaunchFailed("CUDA's launches have no offset")
        dimensions = grid_and_block(global_size, local_size, self._most_threads)
        address, shared_bytes = self._arguments.address(), self._arguments.shared_bytes
        if shared_bytes > self._allowed_shared_bytes:
            self._allow_shared(shared_bytes)
        copies = self._arguments.symbol_copies
        for copy in copies:
            memory.copy(self._stream, copy.variable, copy.buffer, copy.size)
        event = self.program.launcher.launch(self._function, dimensions, shared_bytes, address)
        for copy in copies:
            if copy.is_written:
                memory.copy(self._stream, copy.buffer, copy.variable, copy.size)
        return event

    @property
    def lanes(self) -> int:
        return _WARP

    def _allow_shared(self, dynamic: int) -> None:
        """Beyond 48 KiB a function has to opt in. Other objects may stand for it too, so its limit only ever rises."""
        needed = dynamic + self._attribute(_Attribute.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        room = self.program.most_shared_bytes
        if needed > room:
            raise LaunchFailed(f"it needs {needed:,} bytes of __shared__ memory, and the device has {room:,}")
        if dynamic > self._attribute(_DYNAMIC_SHARED):
            call(cu.cuFuncSetAttribute, self._function, _DYNAMIC_SHARED, dynamic)
        self._allowed_shared_bytes = dynamic

    def _attribute(self, attribute: Any) -> int:
        self._stream.make_current()
        return int(call(cu.cuFuncGetAttribute, attribute, self._function))


def _parameter_sizes(function: Any) -> list[int]:
    """The driver tells their number only by refusing the first index that is too high."""
    sizes: list[int] = []
    while (answer := attempt(cu.cuFuncGetParamInfo, function, len(sizes)))[0] != Result.CUDA_ERROR_INVALID_VALUE:
        _offset, size = checked(answer)
        sizes.append(size)
    return sizes
