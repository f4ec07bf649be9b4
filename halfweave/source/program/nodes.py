"""Expressions as a change of precision sees them: the result of the floating-point analysis of a `Term`.

A node says which declaration holds a value, which format an operation runs in, and where its result goes. All that
has no bearing on formats is a plain `Node`, with its subexpressions as its `uses`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from halfweave.source.text import Span

from .declarations import Type

Expression = tuple[int, Span]  # with the number of its Program


class Component(NamedTuple):
    """A scalar, or one lane of a vector, in a declaration or in an expression's result."""

    holder: int | Expression
    lane: int


class Copy(NamedTuple):
    """A value gets from one component to another with its bits unchanged."""

    source: Component
    target: Component
    place: str
    shared: bool = False  # they are views of the same memory


class Binding(IntEnum):
    """How tightly an expression holds together, which tells when it needs parentheses."""

    COMMA = auto()
    LOOSE = auto()
    TIGHT = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class Node:
    span: Span
    type: Type  # in the original, before any implicit conversion
    home: int | None = None  # the declaration that holds this value, or that this pointer points into
    binding: Binding = Binding.TIGHT
    uses: tuple["Use", ...] = ()  # the subexpressions that have no special meaning to this node
    is_volatile: bool = False
    components: tuple[Component, ...] | None = None  # what its lanes are copies of, where `home` does not tell


@dataclass(frozen=True)
class Use:
    """An expression and where its value goes. With neither `into` nor `format`, any number will do."""

    node: Node
    into: int | None = None
    format: str | None = None
    exact: bool = False  # no implicit conversion follows
    static: bool = False  # must be known at compile time
    discarded: bool = False
    bytes_of: int | None = None  # it is a byte offset into this declaration's memory


@dataclass(frozen=True, eq=False, kw_only=True)
class Constant(Node):
    values: tuple[float, ...]
    literal: bool = False
    sizes: frozenset[int] = frozenset()  # the declarations whose `sizeof` it contains


@dataclass(frozen=True, eq=False, kw_only=True)
class Wrapper(Node):
    """Parentheses, a swizzle or the comma operator: the value keeps its format."""

    value: Node


@dataclass(frozen=True, eq=False, kw_only=True)
class Cast(Node):
    """A cast to the type that its operand has already."""

    value: Node


@dataclass(frozen=True, eq=False, kw_only=True)
class Conversion(Node):
    """A built-in that does what a cast to another type does, and takes only one type, as `__half2float`."""

    @property
    def value(self) -> Node:
        return self.uses[0].node


@dataclass(frozen=True, eq=False, kw_only=True)
class TemplateCall(Node):
    """A call whose template's arguments are deduced from parameters that a variant may retype."""

    name: Span
    with_arguments: str
    parameters: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Operation(Node):
    operator: str  # a C operator, "vector" for a vector literal, or a built-in's name
    operands: tuple[Node, ...]
    format: str  # what it runs in, in the original
    name: Span | None = None  # a built-in's name, or the type of a vector literal
    builtin: bool = False
    cost: int = 1  # of a built-in, in additions for each lane
    mask: Node | None = None  # an integer operand whose width must match the format's
    output: Node | None = None  # a pointer to a second result
    space: str = ""  # the qualifiers of what `output` points to


@dataclass(frozen=True, eq=False, kw_only=True)
class Assignment(Node):
    """`=`, a compound assignment, `++` or `--`."""

    target: Node
    value: Node | None
    operator: str  # empty for `=`
    format: str
    postfix: bool  # the old value is the result, and something uses it
    repeatable: bool  # it may be written as `a = a + b`
    space: str


@dataclass(frozen=True, eq=False, kw_only=True)
class HalfAccess(Node):
    """A built-in that loads halves as floats or, with a `value`, stores floats as halves."""

    offset: Use
    pointer: Use
    value: Node | None
    lanes: int


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryCall(Node):
    """A built-in that loads, stores, copies or prefetches values in the type that they have in memory."""

    builtin: str
    name: Span
    pointers: tuple[tuple[Node, str], ...]  # its arguments that are, each with the qualifiers of what it points to


@dataclass(frozen=True)
class Statement:
    """A whole expression that involves floating-point declarations, or a call that has an exact form."""

    use: Use
    touches: frozenset[int]


def operands_in(node: Node) -> Sequence[Node]:
    """Return the subexpressions that are not among a node's `uses`."""
    parts: Sequence[Node | None] = ()
    match node:
        case Operation():
            parts = (*node.operands, node.mask, node.output)
        case Assignment():
            parts = (node.target, node.value)
        case HalfAccess():
            parts = (node.offset.node, node.pointer.node, node.value)
        case Wrapper() | Cast():
            parts = (node.value,)
    return [part for part in parts if part]


def every_node(statements: Iterable[Statement]) -> Iterator[Node]:
    pending = [statement.use.node for statement in statements]
    while pending:
        node = pending.pop()
        yield node
        pending += [*(use.node for use in node.uses), *operands_in(node)]
