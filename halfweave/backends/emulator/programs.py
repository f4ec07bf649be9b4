"""A loaded module as a `Program`, and its kernels' arguments."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from halfweave.backends.context import Argument, Event, Kernel, Program, Size, Variables
from halfweave.backends.errors import LaunchFailed
from halfweave.core.arrays import Array

from .faults import KernelFault, PendingFault
from .limits import LARGEST_BLOCK, WARP_SIZE
from .memory import HostBuffer
from .modules import LoadedKernel, LoadedModule

_POINTER_BYTES = 8
_USUAL_THREADS = 256  # in a block whose size is left open


class SharedMemory(NamedTuple):
    size: int


class Symbol(NamedTuple):
    name: str
    values: Array  # the bytes in its buffer
    is_written: bool


class SavedVariables:
    def __init__(self, buffer: HostBuffer) -> None:
        self._buffer = buffer
        self._saved = buffer.bytes.copy()

    def restore(self) -> None:
        self._buffer.bytes[:] = self._saved


class EmulatedProgram(Program):
    def __init__(self, module: LoadedModule, names: Mapping[str, str], pending: PendingFault) -> None:
        """`names` are those in the PTX, by those in C++."""
        self._module = module
        self._names = names
        self._pending = pending

    def kernel(self, name: str) -> Kernel:
        return EmulatedKernel(self, self._module.kernel(self._names.get(name, name)), self._pending)

    def save_variables(self) -> Variables:
        return SavedVariables(self._module.variables.buffer)

    def memory_for(self, symbol: Symbol) -> Array:
        """As many of the variable's bytes as the symbol has."""
        name, variables = self._names.get(symbol.name, symbol.name), self._module.variables
        if name not in variables.offsets:
            raise LaunchFailed(f"the program has no variable '{symbol.name}'")
        memory, size = variables.bytes_of(name), symbol.values.size
        if size > memory.size:
            raise LaunchFailed(f"the variable '{symbol.name}' has {memory.size:,} bytes, and is given {size:,}")
        return memory[:size]


class EmulatedKernel(Kernel):
    program: EmulatedProgram

    def __init__(self, program: EmulatedProgram, loaded: LoadedKernel, pending: PendingFault) -> None:
        self.program = program
        self._loaded = loaded
        self._pending = pending
        self._own = [b""] * len(loaded.parameter_sizes)
        self._after_own: dict[int, SharedMemory | Symbol] = {}  # by position

    def set_arguments(self, arguments: Iterable[Argument], first: int = 0) -> None:
        for position, argument in enumerate(arguments, first):
            if isinstance(argument, SharedMemory | Symbol) == (position < len(self._own)):
                raise LaunchFailed(f"the kernel takes {len(self._own)} arguments, and is given another number")
            if position < len(self._own):
                self._set_own(position, _bytes_of(argument))
                continue
            if isinstance(argument, Symbol):
                self.program.memory_for(argument)  # which refuses it now, if it does not fit
            self._after_own[position] = argument

    def _set_own(self, position: int, data: bytes) -> None:
        size = self._loaded.parameter_sizes[position]
        if len(data) != size:
            raise LaunchFailed(f"the kernel's argument {position + 1} has {size} bytes, and is given {len(data)}")
        self._own[position] = data

    def launch(self, global_size: Size, local_size: Size | None = None, offset: Size | None = None) -> Event:
        """It runs the kernel to its end. The event is the seconds that took."""
        if offset and any(offset):
            raise LaunchFailed("CUDA's launches have no offset")
        if not all(self._own):
            raise LaunchFailed(f"the kernel's argument {self._own.index(b'') + 1} is not given")
        block = local_size or _dividing_block(global_size, min(self._loaded.most_threads, _USUAL_THREADS))
        grid = self._grid(global_size, block)
        if self._pending.fault:
            return 0.0
        try:
            return self._run(grid, block)
        except KernelFault as fault:
            self._pending.fault = fault
            return 0.0

    @property
    def lanes(self) -> int:
        return WARP_SIZE

    def _grid(self, global_size: Size, block: Size) -> Size:
        is_shape = len(block) == len(global_size) <= 3 and min(block) > 0
        if not is_shape or any(threads % size for threads, size in zip(global_size, block, strict=True)):
            cause = f"{list(global_size)} threads are not a whole number of blocks of {list(block)}"
            raise LaunchFailed(cause, self._loaded.most_threads)
        return tuple(threads // size for threads, size in zip(global_size, block, strict=True))

    def _run(self, grid: Size, block: Size) -> float:
        given = self._after_own.values()
        shared_bytes = max((memory.size for memory in given if isinstance(memory, SharedMemory)), default=0)
        symbols = [(symbol, self.program.memory_for(symbol)) for symbol in given if isinstance(symbol, Symbol)]
        for symbol, memory in symbols:
            memory[:] = symbol.values
        seconds = self._loaded.launch(grid, block, self._own, shared_bytes)
        for symbol, memory in symbols:
            if symbol.is_written:
                symbol.values[:] = memory
        return seconds


def _bytes_of(argument: Argument) -> bytes:
    if argument is None:
        return bytes(_POINTER_BYTES)
    if isinstance(argument, HostBuffer):
        return argument.address.to_bytes(_POINTER_BYTES, "little")
    return argument if isinstance(argument, bytes) else bytes(argument.tobytes())


def _dividing_block(global_size: Size, most_threads: int) -> Size:
    """Each axis in turn gets its largest divisor that still fits."""
    block: list[int] = []
    for threads, limit in zip(global_size, LARGEST_BLOCK, strict=False):
        room = min(most_threads // math.prod(block), limit)
        block.append(next(size for size in range(room, 0, -1) if threads % size == 0))
    return tuple(block)
