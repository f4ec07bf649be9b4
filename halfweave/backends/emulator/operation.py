"""One instruction on its way to OpenCL C."""

from collections.abc import Callable, Collection

from halfweave.backends.ptx.syntax import Instruction, Unsupported, bits_of, is_float, is_type

from .names import Names

NEAREST = "NEAREST"

_ROUNDINGS = {"rn": NEAREST, "rz": "TO_ZERO", "rm": "DOWN", "rp": "UP"}
_LARGEST = {"f16": "65504.0", "bf16": "0x1.fep127", "e4m3": "448.0", "e5m2": "57344.0"}


class Operation:
    """It notes which modifiers were asked about, so that none can be passed over in silence."""

    def __init__(self, instruction: Instruction, names: Names) -> None:
        self.instruction = instruction
        self.opcode = instruction.opcode
        self.operands = instruction.operands
        self.names = names
        self.types = instruction.types
        self.type = self.types[-1] if self.types else "b32"  # of its sources
        self.bits = bits_of(self.type)
        self.unread_modifiers = {modifier for modifier in instruction.modifiers if not is_type(modifier)}

    def has(self, modifier: str) -> bool:
        self.unread_modifiers.discard(modifier)
        return modifier in self.instruction.modifiers

    def choice(self, options: Collection[str]) -> str | None:
        """The first of its modifiers that is among these."""
        chosen = next((modifier for modifier in self.instruction.modifiers if modifier in options), None)
        if chosen:
            self.unread_modifiers.discard(chosen)
        return chosen

    def required(self, options: Collection[str]) -> str:
        chosen = self.choice(options)
        if chosen is None:
            raise self.unsupported()
        return chosen

    def ignore(self, *modifiers: str) -> None:
        self.unread_modifiers.difference_update(modifiers)

    def unsupported(self) -> Unsupported:
        return Unsupported(f"the instruction `{self.instruction.name}`")

    @property
    def rounding(self) -> str:
        return _ROUNDINGS[self.choice(_ROUNDINGS) or "rn"]

    def source(self, position: int, type_: str | None = None) -> str:
        """An operand's value. Formats that are narrower than float give a float."""
        type_ = type_ or self.type
        return self.decoded(self.names.read(self.operands[position], type_), type_)

    @property
    def sources(self) -> list[str]:
        """All operands after the first, in the instruction's type."""
        return [self.source(position) for position in range(1, len(self.operands))]

    def assign(self, value: str, type_: str | None = None) -> str:
        """The statement that gives the first operand this value, rounded as the modifiers say."""
        type_ = type_ or self.type
        return self.names.write(self.operands[0], type_, self.encoded(value, type_))

    def decoded(self, held: str, type_: str) -> str:
        if not is_float(type_):
            return held
        held = self._flushed(held, type_)
        return f"from_{type_}({held})" if type_ in _LARGEST else held

    def encoded(self, value: str, type_: str) -> str:
        if not is_float(type_):
            return value
        if self.has("sat"):
            value = f"saturate({value})"
        if self.has("relu"):
            value = f"relu({value})"
        if type_ in _LARGEST and self.has("satfinite"):
            value = f"keep_finite({value}, {_LARGEST[type_]})"
        if type_ in _LARGEST or (type_ == "f32" and self.rounding != NEAREST):
            value = f"to_{type_}({value}, {self.rounding})"
        return self._flushed(value, type_)

    def _flushed(self, held: str, type_: str) -> str:
        applies = self.has("ftz") and (self.opcode != "cvt" or type_ == "f32")
        return f"flush_{type_}({held})" if applies else held


Translator = Callable[[Operation], str]
