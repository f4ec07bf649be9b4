"""Load what NVRTC has compiled, and find its kernels and variables."""

import re
from typing import Any, NamedTuple

from cuda.bindings import driver as cu

from halfweave.backends.errors import BuildFailed, LaunchFailed
from halfweave.backends.nvrtc import Compiled

from . import memory
from .driver import Result, attempt, checked, words_for
from .stream import Stream

_NOT_LOADABLE = {
    Result.CUDA_ERROR_INVALID_IMAGE,
    Result.CUDA_ERROR_INVALID_PTX,
    Result.CUDA_ERROR_INVALID_SOURCE,
    Result.CUDA_ERROR_JIT_COMPILATION_DISABLED,
    Result.CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
    Result.CUDA_ERROR_NO_BINARY_FOR_GPU,
    Result.CUDA_ERROR_OUT_OF_MEMORY,  # for its variables
    Result.CUDA_ERROR_SHARED_OBJECT_INIT_FAILED,
    Result.CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
    Result.CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
}
# The driver cannot list a module's variables, so they are read from its PTX, without literals and the library's tables.
_VARIABLE = re.compile(r"^(?:\.visible |\.weak )?\.(?:global|const) [^=;\[\n]* (?!__cudart)(\w+) ?[\[=;]", re.MULTILINE)


class Variable(NamedTuple):
    address: int
    size: int


class Module:
    """It is unloaded with its last reference."""

    def __init__(self, stream: Stream, compiled: Compiled) -> None:
        self.stream = stream
        self._lowered = compiled.names
        self._variable_names = _VARIABLE.findall(compiled.ptx)
        self._variables: dict[str, Variable] = {}
        stream.make_current()
        loaded = attempt(cu.cuModuleLoadData, compiled.cubin or compiled.ptx.encode("latin-1") + b"\0")
        if loaded[0] in _NOT_LOADABLE:
            raise BuildFailed(f"the driver does not load it: {words_for(loaded[0])}")
        self._handle = checked(loaded)
        stream.free_with(self, cu.cuModuleUnload, self._handle)

    def function(self, name: str) -> Any:
        function = self._find(cu.cuModuleGetFunction, self._lowered.get(name, name))
        if function is None:
            raise LaunchFailed(f"the program has no kernel '{name}'")
        return function

    def variable(self, name: str) -> Variable:
        if name not in self._variables:
            variable = self._find_variable(self._lowered.get(name, name))
            if variable is None:
                raise LaunchFailed(f"the program has no variable '{name}'")
            self._variables[name] = variable
        return self._variables[name]

    def variables(self) -> list[Variable]:
        """Also the static ones of functions. The assembler drops those that nothing uses."""
        return [variable for variable in map(self._find_variable, self._variable_names) if variable]

    def _find_variable(self, lowered: str) -> Variable | None:
        found = self._find(cu.cuModuleGetGlobal, lowered)
        return Variable(int(found[0]), found[1]) if found else None

    def _find(self, look_up: Any, lowered: str) -> Any:
        self.stream.make_current()
        answer = attempt(look_up, self._handle, lowered.encode())
        return None if answer[0] == Result.CUDA_ERROR_NOT_FOUND else checked(answer)


class SavedVariables:
    """A copy of all of a module's variables, on the device."""

    def __init__(self, module: Module) -> None:
        self._module = module  # whose memory it writes
        self._copies = {variable: memory.CudaBuffer(module.stream, variable.size) for variable in module.variables()}
        for variable, copy in self._copies.items():
            memory.copy(module.stream, copy.address, variable.address, variable.size)

    def restore(self) -> None:
        for variable, copy in self._copies.items():
            memory.copy(self._module.stream, variable.address, copy.address, variable.size)
