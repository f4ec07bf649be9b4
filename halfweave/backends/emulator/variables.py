"""A module's __constant__ and __device__ variables, in one buffer."""

import re

from halfweave.backends.errors import BuildFailed
from halfweave.backends.ptx.module import Module
from halfweave.backends.ptx.syntax import Unsupported, Variable, base_and_offset, bits_of, is_number, number_bits
from halfweave.core.arrays import Array

from .limits import CONSTANT_BYTES
from .memory import HostBuffer, lay_out

_BYTE_OF_ADDRESS = re.compile(r"(0x[fF]{2}0*)\((.*)\)")  # in a packed struct


def function_address(module: Module, name: str) -> int:
    """Calls are inlined, so it only has to differ from every other function's, and from null."""
    return 16 * (1 + list(module.functions).index(name))


class ModuleVariables:
    def __init__(self, module: Module) -> None:
        self._module = module
        variables = [variable for variable in module.variables.values() if variable.space in ("global", "const")]
        constant_bytes = sum(variable.size for variable in variables if variable.space == "const")
        if constant_bytes > CONSTANT_BYTES:
            cause = f"it has {constant_bytes:,} bytes of __constant__ memory, and a GPU allows {CONSTANT_BYTES:,}"
            raise BuildFailed(cause)
        self.offsets, size = lay_out(variables)
        self.buffer = HostBuffer(size)
        self.buffer.bytes[:] = 0
        for variable in variables:
            if variable.initial_values:
                data = b"".join(self._encoded(value, variable) for value in variable.initial_values)
                self.bytes_of(variable.name).data[: len(data)] = data

    def address_of(self, name: str) -> int:
        return self.buffer.address + self.offsets[name]

    def bytes_of(self, name: str) -> Array:
        return self.buffer.bytes[self.offsets[name] :][: self._module.variables[name].size]

    def string_at(self, address: int) -> str:
        text = self.buffer.bytes[max(address - self.buffer.address, 0) :][:1000].tobytes()
        return text.partition(b"\0")[0].decode(errors="replace")

    def _encoded(self, value: str, variable: Variable) -> bytes:
        if masked := _BYTE_OF_ADDRESS.fullmatch(value):
            mask = int(masked[1], 16)
            bits = (self._address(masked[2]) & mask) >> (mask.bit_length() - 8)
        else:
            bits = number_bits(value, variable.type) if is_number(value) else self._address(value)
        return bits.to_bytes(bits_of(variable.type) // 8, "little")

    def _address(self, value: str) -> int:
        name, offset = base_and_offset(re.sub(r"generic\((.*)\)", r"\1", value))
        if name in self.offsets:
            return self.address_of(name) + offset
        if name in self._module.functions:
            return function_address(self._module, name)
        if name.startswith("__cxa_"):  # the stand-in for a pure virtual function
            return 0
        raise Unsupported(f"the address of `{name}` as an initial value")
