"""The small typed form of a kernel that decides what a variant changes. Nothing here knows Clang."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from halfweave.core.formats import FORMATS
from halfweave.core.graphs import reachable

from .frontend import Frontend
from .options import Options
from .text import Line, Span, Text


class Type(NamedTuple):
    """`base` is a format, an integer type, "bool", "struct", "image", "sampler", "void" or "other"."""

    base: str
    lanes: int = 1
    depth: int = 0  # levels of pointer and array
    record: int | None = None

    @property
    def has_format(self) -> bool:
        return self.base in FORMATS

    @property
    def floating(self) -> bool:
        """A floating-point value, as opposed to a pointer to one."""
        return self.has_format and self.depth == 0

    @property
    def element(self) -> str:
        return self.base + (str(self.lanes) if self.lanes > 1 else "")


class Role(Enum):
    VARIABLE = auto()
    PARAMETER = auto()
    FIELD = auto()
    RETURN = auto()
    LITERALS = auto()
    CAST = auto()  # the type in a pointer cast, which follows the pointer


@dataclass(frozen=True)
class Declaration:
    """Others refer to a declaration by its index in `Program.declarations`."""

    name: str
    role: Role
    owner: str | None  # its function or struct
    type: Type
    offset: int
    space: str = "private"
    const: bool = False
    array: bool = False
    listed: bool = True  # false in a prototype
    source: int = 0  # the number of its Program
    line: Line = field(default=Line(0, "", 0))

    @property
    def place(self) -> str:
        return f"{self.line.file}:{self.line.number}"


@dataclass(frozen=True)
class Specifier:
    """The word that names a declaration's element type."""

    span: Span
    lanes: int
    typedef: "Typedef | None" = None  # one that says more than the element type, so it needs a twin


@dataclass(frozen=True)
class Typedef:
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


@dataclass(frozen=True)
class Function:
    name: str
    kernel: bool
    parameters: tuple[int, ...]
    body: Span
    touches: frozenset[int]
    calls: frozenset[str]
    result: int


@dataclass(frozen=True)
class Loop:
    kind: str  # "for", "while" or "do"
    span: Span


@dataclass(frozen=True)
class Sum:
    """An element of global memory that a loop updates on every round, and that could stay in a variable."""

    home: int
    accesses: tuple[Span, ...]
    others: frozenset[int]  # what else the loop uses; none of it may be the same memory
    opening: Span  # `while`, or `for (`
    semicolon: Span | None  # after a `for` loop's first clause
    condition: Span
    last: Span  # the loop's last token


@dataclass(frozen=True)
class Branch:
    """Text that the preprocessor dropped."""

    first: Span  # its first token
    mentions: frozenset[int]


class Opening(NamedTuple):
    """The start of a list of parameters or arguments."""

    function: str
    span: Span  # the parenthesis, and a `void` after it that stands for no parameters
    empty: bool
    closing: Span


class MathCall(NamedTuple):
    """Of a built-in that has cheaper forms, or that is one."""

    function: str
    builtin: str
    name: Span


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
class Operation(Node):
    operator: str  # a C operator, "vector" for a vector literal, or a built-in's name
    operands: tuple[Node, ...]
    format: str  # what it runs in, in the original
    name: Span | None = None  # a built-in's name, or the type of a vector literal
    builtin: bool = False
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
    """`vload_half` or, with a `value`, `vstore_half`."""

    offset: Use
    pointer: Use
    value: Node | None
    lanes: int


@dataclass(frozen=True)
class Statement:
    """A whole expression that involves floating-point declarations, or a call that has an exact form."""

    use: Use
    touches: frozenset[int]


@dataclass(frozen=True)
class Program:
    """One source file with its headers."""

    name: str
    number: int
    files: tuple[str, ...]
    frontend: Frontend
    options: Options
    text: Text
    device_macros: str  # directives that make Clang take the branches that the device takes
    # The programs of one campaign share these four, so that an index means the same in all of them.
    declarations: list[Declaration]
    records: list[Struct]
    aliases: list[tuple[int, int]]
    pins: dict[int, str]

    groups: list[Group] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    ifs: list[Span] = field(default_factory=list)
    sums: list[Sum] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    disabled: dict[Span, str] = field(default_factory=dict)  # extensions, by the `#` of the pragma that disables them
    macro_names: set[str] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)  # by #undef
    file_names: set[str] = field(default_factory=set)  # at file scope; none if copies cannot share a program
    signatures: list[Opening] = field(default_factory=list)
    calls: list[Opening] = field(default_factory=list)  # of its own functions
    returns: list[Span] = field(default_factory=list)  # the keyword, where no value follows
    statements: list[Statement] = field(default_factory=list)
    dimensions: dict[str, int] = field(default_factory=dict)  # that a function asks for its position in
    positions: list[tuple[Span, str]] = field(default_factory=list)  # calls for the global id or size in dimension 0
    math_calls: list[MathCall] = field(default_factory=list)
    inexact_calls: list[MathCall] = field(default_factory=list)  # of native_* and half_* functions
    copies: list[Copy] = field(default_factory=list)
    bits: dict[Component, str] = field(default_factory=dict)  # where a value's bits matter, and why
    program_scope: list[int] = field(default_factory=list)  # the variables that keep their values between launches
    doubts: list[str] = field(default_factory=list)  # why some of the text cannot be edited
    literals: dict[Span, int] = field(default_factory=dict)
    kernel_values: set[int] = field(default_factory=set)  # the floating-point parameters that a host passes
    half_values: set[Span] = field(default_factory=set)  # where the original itself needs cl_khr_fp16

    # These are kept, so they are for a program that has been lowered.
    @cached_property
    def kernels(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions if function.kernel}

    @cached_property
    def functions_named(self) -> dict[str, list[Function]]:
        """Overloads share a name."""
        namesakes = defaultdict(list)
        for function in self.functions:
            namesakes[function.name].append(function)
        return dict(namesakes)

    @cached_property
    def called(self) -> set[str]:
        """The names of the functions that some function calls."""
        return {name for function in self.functions for name in function.calls}

    @cached_property
    def _callees(self) -> dict[str, set[str]]:
        return {
            name: {callee for function in overloads for callee in function.calls}
            for name, overloads in self.functions_named.items()
        }

    def fields_of(self, type_: Type) -> set[int]:
        """Every field of a struct type, nested ones too."""
        fields: set[int] = set()
        pending = [type_]
        while pending:
            if (record := pending.pop().record) is not None:
                unseen = set(self.records[record].fields) - fields
                fields |= unseen
                pending += [self.declarations[index].type for index in unseen]
        return fields

    def reached_from(self, names: Collection[str]) -> list[Function]:
        """These functions, and all that they call in turn."""
        reached = reachable(names, self._callees)
        functions = (function for name in reached for function in self.functions_named.get(name, ()))
        return sorted(functions, key=lambda function: (function.body, function.result))
