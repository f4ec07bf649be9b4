"""What a language supplies so that its kernels' accesses can be checked, and the C that all such text is made of.

Checks are statement expressions, `({ ... })`, which take their types from `__typeof__`. The arithmetic around them
keeps its shape, so the compiler contracts the same operations as in the variant. In all templates, `$` stands for the
prefix of the added names.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from halfweave.source.tree import Call, CType, Term

# Stands for the prefix until the text is complete. No source has it, as sources are Latin-1.
PREFIX_MARK = "\u2063"


def marked(text: str) -> str:
    return text.replace("$", PREFIX_MARK)


def code(template: str, *parts: object) -> str:
    """Fill in a template. `$` is the prefix in that alone: the author's text in `parts` may have a `$` of its own."""
    return marked(template).format(*parts)


def typeof(expression: str) -> str:
    """Return the type of an expression's value: with no qualifiers, and a pointer for an array."""
    return f"__typeof__(((void)0, ({expression})))"


def let(name: str, expression: str) -> str:
    return f"{typeof(expression)} {marked(name)} = ({expression});"


def then(expression: str, statement: str) -> str:
    """Return an expression with the same value that also runs a statement, which knows the value as `$t`."""
    return code("({{ {} {} $t; }})", let("$t", expression), statement)


def size_of(ctype: CType) -> int:
    """Return the step of a pointer to this type, which is 1 for `void`."""
    return max(ctype.size, 1)


def lane_size(ctype: CType) -> int:
    """Return the bytes of one number in a value. A struct is taken for ints."""
    if ctype.record:
        return 4
    return size_of(ctype.pointee if ctype.kind == "vector" else ctype)


class Pointer(NamedTuple):
    """The checked text of a pointer, an array or an image."""

    text: str
    bounds: str  # an expression with no effects, which holds right after `text` is evaluated


class Reach(NamedTuple):
    """The `size` bytes at `offset` in the element `pointer[subscript]`. All are expressions with no effects."""

    bounds: str
    pointer: str
    subscript: str
    stride: int
    offset: int
    size: int

    @property
    def inside(self) -> str:
        """The test of whether those bytes are within the bounds."""
        return code("$inside({})", self.address_arguments)

    @property
    def arguments(self) -> str:
        return f"{self.bounds}, {self.pointer}, {self._position}"

    @property
    def address_arguments(self) -> str:
        """The same, with the pointer as a number."""
        return code("{}, $address({}), {}", self.bounds, self.pointer, self._position)

    @property
    def _position(self) -> str:
        return f"{self.subscript}, {self.stride}, {self.offset}, {self.size}"


class Reports(Protocol):
    """Writes the statements that take the place of an access outside its array."""

    detailed: bool  # if not, such an access only sets a flag

    def site(self, term: Term, *, writes: bool) -> str: ...

    def read_into(self, term: Term, reach: Reach, address: str, lane: int) -> str: ...

    def stray_write(self, term: Term, reach: Reach, variable: str) -> str: ...

    def stray_index(self, term: Term, array: str, index: str, length: str, *, writes: bool) -> str: ...

    def harm(self) -> str: ...


class Operands(Protocol):
    """Gives the checked text of a call's arguments."""

    def value(self, term: Term) -> str: ...

    def pointer(self, term: Term) -> Pointer: ...


class BoundsText(ABC):
    kernel_parameters: str  # the report, the table of sizes and the launch's number
    kernel_start: str  # declares the work-item's state `$s`, from those
    state_parameter: str  # passes `$s` on to a function
    line_parameter: str  # tells a function that weaving added the line of its call
    exact_addresses: str  # an attribute for kernels that compare the addresses of private arrays
    image_axes: str  # a letter for each of an image's coordinates
    unsigned_long: str  # the type with 64 bits

    @abstractmethod
    def prelude(self, constants: Mapping[str, int], *, detailed: bool, stores_pointers: bool) -> str:
        """Return the types and functions that checks call. `constants` describe the report."""

    @abstractmethod
    def checked_builtin(self, call: Call, reports: Reports, operands: Operands) -> str | None:
        """Return a built-in's call with its accesses checked, or None if it touches no array."""

    @abstractmethod
    def returns_its_pointer(self, call: Call) -> bool:
        """Whether a built-in only changes the type of the pointer that it is given."""
