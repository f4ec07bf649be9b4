"""What a kernel's registers, variables and labels are in OpenCL C."""

from collections.abc import Collection, Mapping

from halfweave.backends.ptx.syntax import Unsupported, base_and_offset, bits_of, is_number, number_bits

_UNSIGNED = {1: "bool", 8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}
_FLOATS = {"f32": "float", "f64": "double"}
_SPECIAL_REGISTERS = {
    **{f"%tid.{axis}": f"thread_{axis}" for axis in "xyz"},
    **{f"%ntid.{axis}": f"block->size[{number}]" for number, axis in enumerate("xyz")},
    **{f"%ctaid.{axis}": f"block->index[{number}]" for number, axis in enumerate("xyz")},
    **{f"%nctaid.{axis}": f"block->grid[{number}]" for number, axis in enumerate("xyz")},
    # It is no time, but a loop that waits for it ends.
    **dict.fromkeys(("%clock", "%clock64", "%globaltimer"), "(block->clock += 16)"),
    "WARP_SZ": "32",
    "%laneid": "lane",
    "%warpid": "(number / 32)",
    "%nwarpid": "64",
    "%smid": "0",
    "%nsmid": "1",
    "%lanemask_eq": "(1U << lane)",
    "%lanemask_lt": "low_bits(lane)",
    "%lanemask_le": "low_bits(lane + 1)",
    "%lanemask_ge": "(~low_bits(lane))",
    "%lanemask_gt": "(~low_bits(lane + 1))",
    "%dynamic_smem_size": "block->launch->dynamic_bytes",
    "%total_smem_size": "block->launch->shared_bytes",
}


def unsigned(bits: int) -> str:
    if bits not in _UNSIGNED:
        raise Unsupported(f"values of {bits} bits")
    return _UNSIGNED[bits]


def c_type(type_: str) -> str:
    """Of a value as a register holds it. Formats that are narrower than float are only bits there."""
    if type_ in _FLOATS:
        return _FLOATS[type_]
    name = unsigned(bits_of(type_))
    return name.removeprefix("u") if type_.startswith("s") else name


class Names:
    """They are numbered as they are met, so that the same kernel in another module has the same text."""

    def __init__(self, registers: Mapping[str, str], saved: Collection[str], addresses: Mapping[str, str]) -> None:
        """`saved` are the registers that a thread keeps while it waits. `addresses` are those of the variables."""
        self.registers = registers
        self._saved = saved
        self._addresses = addresses
        self._numbers: dict[str, int] = {}
        self._labels: dict[str, int] = {}
        self._resume_points = 0

    def label(self, name: str) -> str:
        return f"label_{self._labels.setdefault(name, len(self._labels))}"

    def new_resume_point(self) -> int:
        self._resume_points += 1
        return self._resume_points

    @property
    def resume_points(self) -> range:
        return range(1, self._resume_points + 1)

    def read(self, operand: str, type_: str) -> str:
        """The operand as a `c_type`. A wider register gives its low bits."""
        if operand.startswith("!"):
            return f"!{self.read(operand[1:], type_)}"
        wanted = c_type(type_)
        if operand in self.registers:
            held = c_type(self.registers[operand])
            return _as_type(self._register(operand), held, wanted)
        if is_number(operand):
            return _as_type(f"{number_bits(operand, type_):#x}UL", "ulong", wanted)
        return _as_type(self._symbol(operand), "ulong", wanted)

    def write(self, operand: str, type_: str, value: str) -> str:
        """The statement that converts a value to a `c_type` and stores that. A wider register gets it extended."""
        if operand == "_":
            return ""
        if operand not in self.registers:
            raise Unsupported(f"the operand `{operand}`")
        given, held = c_type(type_), c_type(self.registers[operand])
        return f"{self._register(operand)} = {_as_type(f'({given})({value})', given, held)};"

    def declarations(self, *, saved: bool) -> list[str]:
        """Of the registers that have been met, with no semicolon."""
        registers = [name for name in self._numbers if (name in self._saved) == saved]
        registers.sort(key=lambda name: -bits_of(self.registers[name]))
        return [f"{c_type(self.registers[name])} r{self._numbers[name]}" for name in registers]

    def _register(self, name: str) -> str:
        number = self._numbers.setdefault(name, len(self._numbers))
        return f"thread->r{number}" if name in self._saved else f"r{number}"

    def _symbol(self, operand: str) -> str:
        if operand in _SPECIAL_REGISTERS:
            return _SPECIAL_REGISTERS[operand]
        name, offset = base_and_offset(operand)
        if name not in self._addresses:
            raise Unsupported(f"the operand `{operand}`")
        return f"({self._addresses[name]} + {offset}L)"


def _as_type(value: str, given: str, wanted: str) -> str:
    """Keep the bits, where either type is a floating-point one."""
    if given == wanted:
        return value
    bits_as = {"float": "uint", "double": "ulong"}
    if given in bits_as:
        value = f"as_{bits_as[given]}({value})"
    return f"as_{wanted}(({bits_as[wanted]}){value})" if wanted in bits_as else f"({wanted}){value}"
