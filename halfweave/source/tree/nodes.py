"""The statements, expressions and declarations of the syntax tree."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from halfweave.source.text import Span

from .types import ARRAY, NO_TYPE, OTHER, POINTER, SCALARS, CType, Field

ExpressionForm = Literal[
    "integer",  # a literal
    "literal",  # of any other number
    "string",
    "enumerator",  # in C++ also a template's parameter, and a variable that only the compiler has
    "function",  # its name, where it is not called
    "variable",
    "macro",  # a use of one that was not expanded in the text; all of its one child has the same span
    "parentheses",
    "conversion",  # an implicit one to another category of type
    "cast",
    "unary",
    "binary",
    "assignment",  # also a compound one, `++` and `--`
    "choice",
    "element",
    "field",
    "swizzle",
    "intrinsic",  # of the compiler, with one operand, as `__builtin_convertvector`
    "call",
    "size",
    "list",
    "designation",  # `.x = 1` or `[2] = 1` in a list
    "compound_literal",  # also a vector literal with several components
    "statement_expression",
    "block_literal",  # also a lambda, and the declarations in the head of an `if` or a loop over a range
    "other",
]
StatementForm = Literal[
    "block",
    "empty",
    "declarations",
    "declaration",  # of one variable
    "other_declaration",  # of a type or a function
    "if",
    "for",
    "while",
    "do",
    "switch",
    "case",
    "default",
    "return",
    "break",
    "continue",
    "goto",
    "label",
    "assembly",
    "other_statement",
]
Form = ExpressionForm | StatementForm

LOOPS, JUMPS = ("for", "while", "do"), ("return", "break", "continue")
IMPLICIT_CODE = "a constructor, a destructor or a default argument"  # names a term that runs code with no text there
SWITCHES = ("switch", "case", "default")

# The forms that dependence treats alike share a kind. Any other form is a kind of its own.
_KINDS = {
    **dict.fromkeys(["integer", "literal", "string", "enumerator", "function"], "constant"),
    **dict.fromkeys(["macro", "other_declaration"], "constant"),
    **dict.fromkeys(["field", "swizzle", "intrinsic"], "member"),
    **dict.fromkeys(["statement_expression", "block_literal"], "unknown"),
    **dict.fromkeys([*SWITCHES, "goto", "label", "assembly", "other_statement"], "unknown"),
    "compound_literal": "other",
    "conversion": "cast",
    "empty": "block",
}


class TypeName(NamedTuple):
    """A typedef's, a record's or an enumeration's name, where it is used."""

    span: Span
    ctype: CType
    declared: "Declared | None"  # None if the language declares it


@dataclass(eq=False, slots=True)
class Term:
    """An expression or a statement.

    `form` and `children` are the whole syntax. `kind`, `parts` and `type` are a coarser view of the same terms, for
    following values and control. In that view a constant and a `sizeof` have no parts, and a `for` loop has all three
    clauses. What cannot be followed, such as a `goto`, has the kind "unknown".
    """

    form: Form
    span: Span
    ctype: CType = NO_TYPE
    children: list["Term"] = field(default_factory=list)
    name: str = ""  # of an operator, of a function that is called, or of what is unknown
    declared: "Declared | None" = None  # what it names, calls or declares, unless the language declares that
    member: Field | None = None
    # Of an expression that is made of literals alone, or of `sizeof`. A query has that of its dimension.
    value: int | float | None = None
    type_names: Sequence[TypeName] = ()  # in a cast, a `sizeof` or a compound literal
    is_postfix: bool = False
    is_read: bool = False  # only its value is used, and not its place
    with_hint: Span | None = None  # a loop's span with the pragma or the attribute before it

    used_as: CType = field(init=False)  # after the implicit conversions that have no term, as from array to pointer
    variable: "Variable | None" = field(init=False)
    kind: str = field(init=False)
    parts: list["Term"] = field(init=False)
    type: str = field(init=False)  # the category of its type
    is_floating: bool = field(init=False)

    def __post_init__(self) -> None:
        self.used_as = self.ctype
        self.variable = self.declared if isinstance(self.declared, Variable) else None
        self.kind = _KINDS.get(self.form, self.form)
        self.parts = self.children
        self.type = self.ctype.category
        self.is_floating = self.ctype.is_floating
        if self.form == "designation":
            self.kind = "member" if len(self.children) == 1 else "other"
        elif self.kind == "other" and not self.children:
            self.kind = "constant"
        elif self.kind in ("constant", "size"):
            self.parts = []
        elif self.kind == "unknown" and self.name not in SWITCHES:
            self.make_unknown(self.name)

    def make_unknown(self, name: str) -> None:
        """Say that values and control cannot be followed through it. Messages call it `name`."""
        self.kind, self.name, self.parts = "unknown", name, []
        self.type, self.is_floating = OTHER, False

    def walk(self) -> Iterator["Term"]:
        """Yield it and its parts at every depth, in the order of the text."""
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending += reversed(term.parts)

    def walk_all(self) -> Iterator["Term"]:
        """Yield it and its children at every depth, in the order of the text."""
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending += reversed(term.children)

    @property
    def is_expression(self) -> bool:
        return self.ctype is not NO_TYPE

    @property
    def has_hint(self) -> bool:
        return self.with_hint is not None

    @property
    def bare(self) -> "Term":
        """It without parentheses."""
        return self.parts[0].bare if self.kind == "parentheses" else self

    @property
    def plain(self) -> "Term":
        """It without parentheses, casts and conversions."""
        return self.parts[-1].plain if self.kind in ("cast", "parentheses") else self

    @property
    def unconverted(self) -> "Term":
        return self.children[0].unconverted if self.form == "conversion" else self

    @property
    def expanded(self) -> "Term":
        """What a macro stands for, and otherwise the term itself."""
        return self.children[0] if self.form == "macro" else self

    @property
    def is_address(self) -> bool:
        return self.form == "unary" and self.name == "&"

    @property
    def is_access(self) -> bool:
        return self.kind in ("element", "member") or (self.kind == "unary" and self.name == "*")

    @property
    def root(self) -> "Variable | None":
        """The variable that this place or pointer is reached from."""
        if self.kind == "variable":
            return self.variable
        if not (self.is_access or self.kind in ("parentheses", "binary", "cast") or self.name == "&"):
            return None
        # Of two parts, the other is an index.
        return next((part.root for part in self.parts if part.type not in SCALARS or len(self.parts) == 1), None)

    def asks(self, query: str) -> bool:
        """Whether it calls this built-in for a position or a size in dimension 0."""
        return self.kind == "call" and self.name == query and self.value == 0


@dataclass(eq=False, slots=True, kw_only=True)
class Call(Term):
    """Its children are the arguments, after the expression that is called if that is not a function's name."""

    arguments: list[Term]
    name_span: Span
    receiver: Term | None = None  # the object whose method is called
    by_reference: Collection[int] = ()  # the positions of the arguments that it can change
    returns_reference: bool = False
    with_template_arguments: str | None = None  # its name with those written out that are deduced

    @property
    def callee(self) -> "Function | None":
        """The declaration that the call sees, or None for a built-in."""
        return self.declared if isinstance(self.declared, Function) else None

    @property
    def is_indirect(self) -> bool:
        return len(self.children) > len(self.arguments)

    @property
    def definition(self) -> "Function | None":
        return self.callee.definition if self.callee else None


@dataclass(eq=False, slots=True, kw_only=True)
class Designation(Term):
    """Its children are the indices among its designators, and then the value."""

    designators: list[Field | int | None]  # None for an index that is not constant


class Declined(Exception):
    """Why a change cannot be shown to be safe, and at which term."""

    def __init__(self, reason: str, where: Term) -> None:
        super().__init__(reason)
        self.offset = where.span.start


class Contents(NamedTuple):
    """All that is written inside a declaration."""

    type_names: Sequence[TypeName]
    type_expressions: Sequence[Term]  # array lengths, operands of `typeof`, and enumerators' values
    members: Sequence["Declared"]  # a record's, an enumeration's, or a function's parameters
    value: Term | None  # a variable's or a field's initialiser, or a function's body
    initialisers: Sequence[tuple[Field | None, Term]] = ()  # of a constructor; a base class has no field


DeclaredKind = Literal[
    "variable", "function", "field", "typedef", "record", "enumeration", "enumerator", "assertion", "other"
]


@dataclass(eq=False, kw_only=True)
class Declared:
    """One declaration. Its contents are lowered when they are first asked for."""

    kind: DeclaredKind
    name: str
    offset: int  # of its name
    span: Span
    ctype: CType
    is_definition: bool
    lower_contents: Callable[[], Contents] = field(repr=False)
    instance: int = 0  # tells apart the instantiations of a template, which share their text
    pinned: str | None = None  # why nothing that it declares or uses can change its type

    @cached_property
    def contents(self) -> Contents:
        return self.lower_contents()

    @property
    def name_span(self) -> Span:
        return Span(self.offset, self.offset + len(self.name))

    def walk(self) -> Iterator["Declared"]:
        """Yield it and its members at every depth."""
        yield self
        for member in self.contents.members:
            yield from member.walk()

    def terms(self) -> list[Term]:
        """Return the outermost terms in it and in its members."""
        terms = [term for declared in self.walk() for term in declared.contents.type_expressions]
        terms += [value for _, value in self.contents.initialisers]
        return [*terms, self.contents.value] if self.contents.value else terms

    def all_terms(self) -> Iterator[Term]:
        """Yield the outermost terms, and all that are inside them."""
        for top in self.terms():
            yield from top.walk_all()


@dataclass(eq=False, kw_only=True)
class Member(Declared):
    """The declaration of a record's field."""

    field: Field


@dataclass(eq=False, kw_only=True)
class Variable(Declared):
    is_parameter: bool
    storage: str  # "static", "extern", or empty
    first: "Variable | None"  # an earlier declaration of the same variable
    position: int | None = None  # among its function's parameters
    start: Term | None = None  # its initialiser, if it is declared inside a function
    symbol: str | None = None  # the name by which a host reaches a variable of CUDA's

    def __post_init__(self) -> None:
        held = self.ctype.held
        # An array as a parameter is a pointer.
        self.type = POINTER if self.is_parameter and self.ctype.kind == ARRAY else self.ctype.category
        self.element = held.element.category  # of a pointer or an array
        self.lengths = held.lengths
        self.space = held.space  # of what it holds, or points to
        self.is_volatile = held.element.is_volatile

    @property
    def initialiser(self) -> Term | None:
        return self.contents.value

    @property
    def is_memory(self) -> bool:
        return self.type == POINTER or self.space != "private"

    @property
    def is_sized_by_launch(self) -> bool:
        """Whether it is one of CUDA's `extern __shared__` arrays."""
        return self.storage == "extern" and self.space == "local"

    @property
    def outlives_launch(self) -> bool:
        """Whether this defines a variable in global memory that kernels can change."""
        ctype = self.ctype
        if self.is_parameter or ctype.space != "global" or ctype.is_const or ctype.kind == "sampler":
            return False
        return self.storage != "extern" or self.initialiser is not None


@dataclass(eq=False, kw_only=True)
class Function(Declared):
    """A definition or a prototype. Its `ctype` is that of its result. In C++, each overload has a `name` of its own."""

    parameters: list[Variable]
    is_kernel: bool
    is_overloadable: bool
    first: "Function | None"  # an earlier declaration of the same function
    definition: "Function | None" = field(default=None, repr=False)
    written_name: Span | None = None  # where that is not `name`
    is_method: bool = False
    is_in_namespace: bool = False  # or in a class
    is_constexpr: bool = False
    shares_text: bool = False  # with another instantiation of its template
    fixed_signature: str | None = None  # why its parameters and its result keep their types
    named_by: tuple[str, ...] = ()  # the expressions by which a host launches this kernel of C++

    @property
    def name_span(self) -> Span:
        return self.written_name or super().name_span

    @property
    def result(self) -> str:
        return self.ctype.category

    @property
    def body(self) -> Term:
        assert self.contents.value is not None, "a prototype has no body"
        return self.contents.value
