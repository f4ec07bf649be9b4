"""A parsed source file, with all that the analyses have found in it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from halfweave.core.graphs import reachable
from halfweave.source.device_code import DeviceCode
from halfweave.source.frontend import Frontend
from halfweave.source.options import Options
from halfweave.source.text import Span, Text
from halfweave.source.tree import SyntaxTree, Term

from .declarations import Declaration, Group, Struct, Type
from .nodes import Component, Copy, Statement

CHANGED_BY_EXPANSION = "a macro here cannot be expanded in place"  # one of the doubts


@dataclass(frozen=True)
class FunctionSummary:
    """A summary of a function's definition. Its numbers are those of declarations."""

    name: str
    kernel: bool
    parameters: tuple[int, ...]
    body: Span
    touches: frozenset[int]
    calls: frozenset[str]
    result: int
    shares_text: bool = False  # with another instantiation of its template, so only formats can change in it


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


class ByteOffset(NamedTuple):
    """A number of bytes that is added to a pointer into floating-point memory, or taken from it."""

    home: int
    term: Term


class MathCall(NamedTuple):
    """A call of a built-in that has cheaper forms, or that is one."""

    function: str
    builtin: str
    name: Span


@dataclass(frozen=True, kw_only=True)
class Program:
    """One source file with its headers."""

    name: str
    number: int
    files: tuple[str, ...]
    frontend: Frontend
    options: Options
    text: Text
    tree: SyntaxTree = field(repr=False)  # the syntax tree of the expanded text
    parse_woven: Callable[[str], SyntaxTree] = field(repr=False)  # with the same options and device
    macro_names: set[str]
    # The programs of one campaign share these four, so that an index means the same in all of them.
    declarations: list[Declaration]
    records: list[Struct]
    aliases: list[tuple[int, int]]
    pins: dict[int, str]

    groups: list[Group] = field(default_factory=list)
    functions: list[FunctionSummary] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    ifs: list[Span] = field(default_factory=list)
    sums: list[Sum] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    disabled: dict[Span, str] = field(default_factory=dict)  # extensions, by the `#` of the pragma that disables them
    undefined: set[str] = field(default_factory=set)  # by #undef
    file_scope_names: set[str] = field(default_factory=set)  # none if copies cannot share a program
    signatures: list[Opening] = field(default_factory=list)
    calls: list[Opening] = field(default_factory=list)  # of its own functions
    returns: list[Span] = field(default_factory=list)  # the keyword, where no value follows
    statements: list[Statement] = field(default_factory=list)
    dimensions: dict[str, int] = field(default_factory=dict)  # that a function asks for its position in
    math_calls: list[MathCall] = field(default_factory=list)
    inexact_calls: list[MathCall] = field(default_factory=list)  # of the cheaper forms of built-ins
    zeroed: dict[int, int] = field(default_factory=dict)  # the declarations that get zeros with no text, and where
    byte_offsets: list[ByteOffset] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    bits: dict[Component, str] = field(default_factory=dict)  # where a value's bits matter, and why
    program_scope: list[int] = field(default_factory=list)  # the variables that keep their values between launches
    doubts: list[str] = field(default_factory=list)  # why some of the text cannot be edited
    literals: dict[Span, int] = field(default_factory=dict)
    kernel_values: set[int] = field(default_factory=set)  # the floating-point parameters that a host passes
    half_values: set[Span] = field(default_factory=set)  # where the original itself computes in half

    # Of C++
    entry_points: dict[str, str] = field(default_factory=dict)  # how a host names each kernel, as in `sum<float, 64>`
    kernel_names: dict[str, str] = field(default_factory=dict)  # the kernel that each of a campaign's names means
    symbols: dict[str, int] = field(default_factory=dict)  # the variables that the host fills, by their names in C++
    # By kernel: its `extern __shared__` array, and those of the symbols that it reaches.
    set_by_launch: dict[str, list[int]] = field(default_factory=dict)
    not_instrumented: list[Span] = field(default_factory=list)  # lambdas and the like, where no code can be added
    device_code: DeviceCode = field(default_factory=DeviceCode)

    # These are kept, so they are for a program whose analysis is complete.
    @cached_property
    def kernels(self) -> dict[str, FunctionSummary]:
        return {function.name: function for function in self.functions if function.kernel}

    @cached_property
    def functions_named(self) -> dict[str, list[FunctionSummary]]:
        """The functions by name, which overloads share."""
        namesakes = defaultdict(list)
        for function in self.functions:
            namesakes[function.name].append(function)
        return dict(namesakes)

    @cached_property
    def own_names(self) -> set[str]:
        """The names of its macros, variables and methods, which can hide those of built-ins."""
        methods = (function.name.rpartition("::")[2] for function in self.functions)
        return {*self.macro_names, *(declaration.name for declaration in self.declarations), *methods}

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
        """Return every field of a struct type, nested ones too."""
        fields: set[int] = set()
        pending = [type_]
        while pending:
            record = pending.pop().record
            if record is not None:
                unseen = set(self.records[record].fields) - fields
                fields |= unseen
                pending += [self.declarations[index].type for index in unseen]
        return fields

    def reached_from(self, names: Collection[str]) -> list[FunctionSummary]:
        """Return these functions, and all that they call in turn."""
        reached = reachable(names, self._callees)
        functions = (function for name in reached for function in self.functions_named.get(name, ()))
        return sorted(functions, key=lambda function: (function.body, function.result))
