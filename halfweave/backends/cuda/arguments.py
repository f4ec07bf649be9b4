"""A kernel's arguments: the bytes of its own, and after them its dynamic shared memory and its symbols."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from halfweave.backends.context import Argument
from halfweave.backends.errors import LaunchFailed

from .memory import CudaBuffer
from .modules import Module

_POINTER_BYTES = 8


class SharedMemory(NamedTuple):
    size: int


class Symbol(NamedTuple):
    name: str
    buffer: CudaBuffer
    size: int
    is_written: bool


class SymbolCopy(NamedTuple):
    """With addresses only, since a kernel must not keep a buffer from being freed."""

    variable: int
    buffer: int
    size: int
    is_written: bool


class Arguments:
    """The driver reads as many bytes as each parameter has, whatever it is given, so sizes are checked here."""

    def __init__(self, module: Module, sizes: Sequence[int]) -> None:
        self._module = module
        self._values = [ctypes.create_string_buffer(size) for size in sizes]
        self._pointers = (ctypes.c_void_p * len(sizes))(*map(ctypes.addressof, self._values))
        self._missing = set(range(len(sizes)))
        self._after_own: dict[int, SharedMemory | SymbolCopy] = {}  # by position

    def set(self, arguments: Iterable[Argument], first: int) -> None:
        for position, argument in enumerate(arguments, first):
            if position < len(self._values):
                self._set_own(position, argument)
            elif isinstance(argument, SharedMemory):
                self._after_own[position] = argument
            elif isinstance(argument, Symbol):
                self._after_own[position] = self._copy_for(argument)
            else:
                raise LaunchFailed(f"the kernel takes {len(self._values)} arguments, and is given more")

    def address(self) -> int:
        """Of the pointers to the kernel's own, as a launch takes them."""
        if self._missing:
            raise LaunchFailed(f"the kernel's argument {min(self._missing) + 1} is not given")
        return ctypes.addressof(self._pointers) if self._values else 0

    @property
    def shared_bytes(self) -> int:
        """All of a kernel's extern __shared__ arrays start at one address."""
        return max((given.size for given in self._after_own.values() if isinstance(given, SharedMemory)), default=0)

    @property
    def symbol_copies(self) -> list[SymbolCopy]:
        return [given for given in self._after_own.values() if isinstance(given, SymbolCopy)]

    def _set_own(self, position: int, argument: Argument) -> None:
        if isinstance(argument, SharedMemory | Symbol):
            raise LaunchFailed(f"the kernel takes {len(self._values)} arguments, and is given {position}")
        data, value = _bytes_of(argument), self._values[position]
        if len(data) != len(value):
            raise LaunchFailed(f"the kernel's argument {position + 1} has {len(value)} bytes, and is given {len(data)}")
        value.raw = data
        self._missing.discard(position)

    def _copy_for(self, symbol: Symbol) -> SymbolCopy:
        variable = self._module.variable(symbol.name)
        if symbol.size > variable.size:
            raise LaunchFailed(
                f"the variable '{symbol.name}' has {variable.size:,} bytes, and is given {symbol.size:,}"
            )
        return SymbolCopy(variable.address, symbol.buffer.address_of(0, symbol.size), symbol.size, symbol.is_written)


def _bytes_of(argument: Argument) -> bytes:
    if argument is None:
        return bytes(_POINTER_BYTES)
    if isinstance(argument, CudaBuffer):
        return argument.address.to_bytes(_POINTER_BYTES, "little")
    return argument if isinstance(argument, bytes) else bytes(argument.tobytes())
