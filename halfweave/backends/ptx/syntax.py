"""The parts of a PTX module. Operands stay text, and the functions here take them apart."""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

NAME = re.compile(r"(?<![\w$.%])[%$A-Za-z_][\w$]*")
SOURCE_NAME = "source.cu"  # what NVRTC's log and the line numbers call the text
SPACES = ("global", "shared", "const", "local", "param")

_TYPE = re.compile(r"pred|(?:[bsu](8|16|32|64|128)|f(16|32|64)|bf(16)|e4m3|e5m2)(x2)?")
_OPERAND = re.compile(r"(?:\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,])+")
_WITHOUT_RESULT = frozenset("bra brx call nanosleep bar barrier".split())


class Unsupported(Exception):
    """Names something in the PTX that cannot be handled, in words that fit after "it lacks"."""


class Place(NamedTuple):
    file: int  # its number in `Module.files`
    line: int


class Label(NamedTuple):
    name: str


class Instruction(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[str, ...]
    guard: str | None = None  # a predicate, such as `%p1` or `!%p1`
    places: tuple[Place, ...] = ()  # its line, and then the lines of the calls that it was inlined at

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def types(self) -> list[str]:
        return [modifier for modifier in self.modifiers if is_type(modifier)]

    @property
    def space(self) -> str | None:
        """None for a generic address."""
        spaces = (modifier.partition("::")[0] for modifier in self.modifiers)
        return next((space for space in spaces if space in SPACES), None)

    @property
    def opposite_guard(self) -> str:
        assert self.guard is not None
        return self.guard[1:] if self.guard.startswith("!") else f"!{self.guard}"

    @property
    def has_result(self) -> bool:
        """Whether it writes its first operand."""
        if not self.operands or is_address(self.operands[0]):
            return False
        return self.opcode not in _WITHOUT_RESULT or "red" in self.modifiers

    @property
    def results(self) -> list[str]:
        return NAME.findall(self.operands[0]) if self.has_result else []

    @property
    def inputs(self) -> list[str]:
        """The names that it reads."""
        operands = self.operands[1:] if self.has_result else self.operands
        return NAME.findall(" ".join((*operands, self.guard or "")))

    def renamed(self, names: Mapping[str, str]) -> "Instruction":
        def rename(text: str) -> str:
            return NAME.sub(lambda match: names.get(match[0], match[0]), text)

        return self._replace(operands=tuple(map(rename, self.operands)), guard=self.guard and rename(self.guard))

    def __str__(self) -> str:
        guard = f"@{self.guard} " if self.guard else ""
        return f"{guard}{self.name} {', '.join(self.operands)};"


Statement = Label | Instruction


class Variable(NamedTuple):
    name: str
    space: str
    type: str
    alignment: int
    length: int | None  # None if it is no array
    initial_values: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """In bytes. It is 0 for the extern __shared__ array, whose size each launch gives."""
        return (1 if self.length is None else self.length) * bits_of(self.type) // 8


@dataclass
class Body:
    """What a function has between its braces. Its inner scopes are gone, and each name in it is unique."""

    registers: dict[str, str] = field(default_factory=dict)  # their types
    variables: dict[str, Variable] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)

    @property
    def instructions(self) -> list[Instruction]:
        return [statement for statement in self.statements if isinstance(statement, Instruction)]


@cache
def is_type(modifier: str) -> bool:
    return bool(_TYPE.fullmatch(modifier))


@cache
def bits_of(type_: str) -> int:
    match = _TYPE.fullmatch(type_)
    if match is None:
        raise Unsupported(f"the type `{type_}`")
    if type_ == "pred":
        return 1
    bits = int(match[1] or match[2] or match[3] or 8)
    return 2 * bits if match[4] else bits


def is_float(type_: str) -> bool:
    return type_.startswith(("f", "bf", "e"))


def split_operands(text: str) -> tuple[str, ...]:
    """Split at the commas outside brackets, and drop all white space."""
    return tuple(_OPERAND.findall("".join(text.split())))


def elements(operand: str) -> tuple[str, ...]:
    """The parts of `{a,b}`, `(a,b)` or `a|b`. Any other operand is its own only part."""
    if operand[0] in "{(":
        return split_operands(operand[1:-1])
    return tuple(operand.split("|"))


def is_address(operand: str) -> bool:
    return operand[0] == "["


def base_and_offset(operand: str) -> tuple[str, int]:
    """Split `[%rd1+-4]`, or `table+8`."""
    match = re.fullmatch(r"(.+?)([+-]\d\w*)?", operand.strip("[]").replace("+-", "-"))
    assert match is not None
    return match[1], _integer(match[2]) if match[2] else 0


def is_number(operand: str) -> bool:
    return operand[0] in "-0123456789"


def number_bits(text: str, type_: str) -> int:
    """The bits that a literal has as an operand of this type."""
    kind = text[:2].lower()
    if (kind, bits_of(type_)) in (("0f", 32), ("0d", 64)):
        return int(text[2:], 16)
    if kind in ("0f", "0d"):
        [value] = struct.unpack(">f" if kind == "0f" else ">d", bytes.fromhex(text[2:]))
    elif "." in text or type_ in ("f32", "f64"):
        value = float(text)
    else:
        return _integer(text) % (1 << bits_of(type_))
    return int.from_bytes(struct.pack(">d" if bits_of(type_) == 64 else ">f", value), "big")


def _integer(text: str) -> int:
    digits = text.rstrip("U")
    try:
        return int(digits, 8 if re.fullmatch(r"[+-]?0\d+", digits) else 0)
    except ValueError:
        raise Unsupported(f"the constant `{text}`") from None
