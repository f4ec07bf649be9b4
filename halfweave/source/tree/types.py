"""The types of the syntax tree, with typedefs resolved."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from halfweave.core.formats import FORMATS, NUMBERS

BOOL, POINTER, ARRAY, OTHER = "bool", "pointer", "array", "other"
SCALARS = frozenset([*NUMBERS, BOOL])

TypeKind = Literal["scalar", "vector", "pointer", "array", "record", "image", "sampler", "void", "other"]


@dataclass(eq=False, kw_only=True)
class CType:
    """A type with its qualifiers. Those of an array's elements are the array's own."""

    kind: TypeKind
    spelling: str = ""
    base: str = OTHER  # one of SCALARS, for a scalar or a vector; an enumeration counts as int
    inner: "CType | None" = None  # what a pointer points to, or an element of an array or a vector
    length: int = 1  # of an array or a vector; negative if it is not known
    size: int = 0  # in bytes; 0 if it has none
    record: "Record | None" = None
    space: str = "private"
    names_space: bool = False  # it is qualified with an address space, if only the private one
    is_const: bool = False
    is_volatile: bool = False
    is_read_only: bool = False  # of an image
    is_reference: bool = False  # all else describes what it refers to
    is_aggregate: bool = False  # a vector that is a struct, as in CUDA, so that one number does not fill it
    fitted_struct: str = ""  # of a scalar in a fitted format: the name of the struct that woven CUDA keeps it in

    @cached_property
    def category(self) -> str:
        """One of SCALARS, or POINTER, ARRAY or OTHER, which is all that most analyses ask of a type."""
        if self.kind in (POINTER, ARRAY):
            return self.kind
        return self.base if self.kind == "scalar" else OTHER

    @property
    def lane_type(self) -> str:
        """What each lane has in a vector of such scalars."""
        return self.fitted_struct or self.category

    @cached_property
    def is_floating(self) -> bool:
        """Whether it is a floating-point scalar or vector."""
        return self.base in FORMATS

    @property
    def points(self) -> bool:
        """Whether it is a pointer or an array. A parameter like `float a[]` counts as an array."""
        return self.kind in (POINTER, ARRAY)

    @property
    def lanes(self) -> int:
        return self.length if self.kind == "vector" else 1

    @property
    def pointee(self) -> "CType":
        """What it points to, or its element."""
        assert self.inner is not None
        return self.inner

    @property
    def held(self) -> "CType":
        """What a pointer points to, and otherwise the type itself."""
        return self.pointee if self.kind == POINTER else self

    @property
    def lengths(self) -> tuple[int, ...]:
        """The length of each of an array's dimensions."""
        return (self.length, *self.pointee.lengths) if self.kind == ARRAY else ()

    @property
    def element(self) -> "CType":
        """What is left without all dimensions of an array."""
        return self.pointee.element if self.kind == ARRAY else self

    @property
    def innermost(self) -> "CType":
        """What is left without all levels of pointer and array."""
        return self.pointee.innermost if self.points else self


NO_TYPE = CType(kind="other")  # of a statement


@dataclass(eq=False)
class Field:
    name: str  # no identifier for an anonymous struct or union
    offset: int  # of its name in the text
    ctype: CType
    record: "Record"


@dataclass(eq=False)
class Record:
    """A struct or a union."""

    name: str
    offset: int  # of its name in the text
    is_union: bool
    lay_out: Callable[[], list[int]]  # gives each field's offset in bytes, which is slow to find and seldom needed
    fields: list[Field] = field(default_factory=list)  # none in a class of the language's own headers

    @cached_property
    def byte_offsets(self) -> dict[Field, int]:
        """Where each field starts, including those that anonymous members lend to this record."""
        offsets = dict(zip(self.fields, self.lay_out(), strict=True))
        for member in self.fields:
            if member.ctype.record and not member.name.isidentifier():
                lent = member.ctype.record.byte_offsets
                offsets |= {inner: offsets[member] + offset for inner, offset in lent.items()}
        return offsets

    @cached_property
    def holds_pointer(self) -> bool:
        """Whether a field is a pointer, here or in a record that the fields lead to."""
        seen, pending = {self}, [self]
        while pending:
            for member in pending.pop().fields:
                if member.ctype.kind == POINTER:
                    return True
                record = member.ctype.innermost.record
                if record and record not in seen:
                    seen.add(record)
                    pending.append(record)
        return False
