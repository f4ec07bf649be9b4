"""The declarations that a variant can give another type, and the words that spell their types."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from halfweave.core.formats import FORMATS
from halfweave.source.text import Line, Span


class Type(NamedTuple):
    """A type, reduced to what decides formats and aliases."""

    base: str  # a format, an integer type, "bool", "struct", "image", "sampler", "void" or "other"
    lanes: int = 1
    depth: int = 0  # levels of pointer and array
    record: int | None = None  # an index into `Program.records`

    @property
    def has_format(self) -> bool:
        return self.base in FORMATS

    @property
    def floating(self) -> bool:
        """Whether it is a floating-point value, as opposed to a pointer to one."""
        return self.has_format and self.depth == 0

    @property
    def element(self) -> str:
        return f"{self.base}{self.lanes}" if self.lanes > 1 else self.base


class Role(Enum):
    VARIABLE = auto()
    PARAMETER = auto()
    FIELD = auto()
    RETURN = auto()
    LITERALS = auto()
    CAST = auto()  # the type in a pointer cast, which follows the pointer


@dataclass(frozen=True)
class Declaration:
    """Something that has a type of its own. All else refers to it by its index in `Program.declarations`."""

    name: str
    role: Role
    owner: str | None  # its function or struct
    type: Type
    offset: int
    space: str = "private"
    const: bool = False
    array: bool = False
    as_bytes: bool = False  # it is written as a pointer to bytes, which no variant changes, and stands for `type`
    is_reference: bool = False
    is_deduced: bool = False  # its type is `auto`, and follows from its initialiser's
    listed: bool = True  # false in a prototype, and in all but one instantiation of a template
    source: int = 0  # the number of its Program
    line: Line = field(default=Line(0, "", 0))

    @property
    def written_owner(self) -> str | None:
        """Its owner without what tells overloads and instantiations apart."""
        return re.sub(r"<[^<>]+>$", "", self.owner) if self.owner else None

    @property
    def place(self) -> str:
        return f"{self.line.file}:{self.line.number}"


@dataclass(frozen=True)
class Specifier:
    """The word that names a declaration's element type."""

    span: Span
    lanes: int
    typedef: "Typedef | None" = None


@dataclass(frozen=True)
class Typedef:
    """A typedef that says more than an element type, so that a variant has to declare a twin of it."""

    specifier: Specifier
    shared: Span  # from `typedef` to its first declarator
    declarator: Span
    name: Span
    semicolon: Span


@dataclass(frozen=True)
class Group:
    """Declarations that share a specifier, as in `float a, b, *c;`."""

    specifier: Specifier
    shared: Span
    declarations: tuple[int, ...]
    commas: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Struct:
    name: str
    fields: tuple[int, ...]
