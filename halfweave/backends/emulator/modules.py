"""Load PTX and run its kernels on the host's addresses, much as CUDA's driver does on a GPU's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from halfweave.backends.context import Size
from halfweave.backends.errors import BuildFailed, LaunchFailed
from halfweave.backends.ptx.module import Function, parse_module
from halfweave.backends.ptx.syntax import Unsupported

from . import limits
from .faults import Fault, KernelFault
from .launches import Runtime
from .memory import HostBuffer, lay_out
from .translation import translate
from .variables import ModuleVariables


class LoadedModule:
    """A kernel is translated and built when it is first asked for, so others may use what the emulator lacks."""

    def __init__(self, runtime: Runtime, ptx: str) -> None:
        self.runtime = runtime
        with _as_failed_build():
            self.ptx = parse_module(ptx)
            self.variables = ModuleVariables(self.ptx)
        self._kernels: dict[str, LoadedKernel] = {}

    def has_kernel(self, name: str) -> bool:
        return name in self.ptx.functions and self.ptx.functions[name].is_kernel

    def kernel(self, name: str) -> "LoadedKernel":
        """`name` is the one in the PTX."""
        if not self.has_kernel(name):
            raise BuildFailed(f"the program has no kernel '{name}'")
        if name not in self._kernels:
            self._kernels[name] = LoadedKernel(self, self.ptx.functions[name])
        return self._kernels[name]


class LoadedKernel:
    def __init__(self, module: LoadedModule, function: Function) -> None:
        self._function = function
        self._runtime = module.runtime
        self._variables = module.variables
        with _as_failed_build():
            self._translation = translate(module.ptx, function, module.variables.offsets)
        self._built = self._runtime.build(self._translation)
        offsets, size = lay_out(function.parameters)
        self._parameters = HostBuffer(size)
        self.parameter_offsets = list(offsets.values())
        self.parameter_sizes = [parameter.size for parameter in function.parameters]
        self.most_threads = limits.most_threads(function)
        self.static_shared_bytes = self._translation.shared_bytes
        self.local_bytes = self._translation.local_bytes

    def launch(self, grid: Size, block: Size, arguments: Sequence[bytes], dynamic_shared_bytes: int = 0) -> float:
        """Run it to its end, and give the seconds that took. It raises `LaunchFailed` or `KernelFault`."""
        grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
        limits.check_launch(self._function, grid, block, self.static_shared_bytes + dynamic_shared_bytes)
        sizes = list(map(len, arguments))
        if sizes != self.parameter_sizes:
            raise LaunchFailed(f"its parameters have {self.parameter_sizes} bytes, and the arguments {sizes}")
        parameters = self._parameters.bytes.data
        for offset, argument in zip(self.parameter_offsets, arguments, strict=True):
            parameters[offset : offset + len(argument)] = argument
        addresses = (self._variables.buffer.address, self._parameters.address)
        outcome = self._runtime.launch(self._built, self._translation, (grid, block), dynamic_shared_bytes, addresses)
        if outcome.fault == Fault.ASSERTION:
            raise KernelFault(Fault.ASSERTION, self._variables.string_at(outcome.failed_condition))
        if outcome.fault:
            raise KernelFault(Fault(outcome.fault))
        return outcome.seconds


@contextmanager
def _as_failed_build() -> Iterator[None]:
    try:
        yield
    except Unsupported as missing:
        raise BuildFailed(f"the emulator lacks {missing}") from None
