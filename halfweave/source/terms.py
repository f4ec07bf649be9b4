"""A text's functions, whole: integers and control flow too, which the weaver's own tree leaves out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from clang.cindex import TypeKind

from halfweave.core.formats import FORMATS, NUMBERS

from .libclang import Cursor, Kind, evaluate, initialiser_of, walk
from .macros import uses_in_code
from .parse import Parsed, parse_again
from .registry import ARRAYS, BASES, space_of
from .text import Span
from .tree import Program

BOOL, POINTER, ARRAY, OTHER = "bool", "pointer", "array", "other"
SCALARS = frozenset([*NUMBERS, BOOL])

_KINDS = {
    Kind.PAREN_EXPR: "parentheses",
    Kind.CSTYLE_CAST_EXPR: "cast",
    Kind.UNARY_OPERATOR: "unary",
    Kind.BINARY_OPERATOR: "binary",
    Kind.COMPOUND_ASSIGNMENT_OPERATOR: "assignment",
    Kind.CONDITIONAL_OPERATOR: "choice",
    Kind.ARRAY_SUBSCRIPT_EXPR: "element",
    Kind.MEMBER_REF_EXPR: "member",
    Kind.INIT_LIST_EXPR: "list",
    Kind.COMPOUND_STMT: "block",
    Kind.NULL_STMT: "block",
    Kind.IF_STMT: "if",
    Kind.WHILE_STMT: "while",
    Kind.DO_STMT: "do",
    Kind.RETURN_STMT: "return",
    Kind.BREAK_STMT: "break",
    Kind.CONTINUE_STMT: "continue",
}
LOOPS, JUMPS = ("for", "while", "do"), ("return", "break", "continue")
SWITCHES = ("switch", "case", "default")


class Declined(Exception):
    """Why a change cannot be shown to be safe."""

    def __init__(self, reason: str, where: "Term") -> None:
        super().__init__(reason)
        self.offset = where.span.start


@dataclass(eq=False)
class Variable:
    name: str
    type: str
    element: str  # of a pointer or an array
    lengths: tuple[int, ...]
    space: str  # of what it holds, or points to
    is_volatile: bool
    offset: int  # of its name
    position: int | None = None  # among its function's parameters
    start: "Term | None" = None

    @property
    def is_memory(self) -> bool:
        return self.type == POINTER or self.space != "private"


@dataclass(eq=False)
class Term:
    """An expression or a statement."""

    kind: str
    span: Span
    type: str = OTHER
    parts: list["Term"] = field(default_factory=list)
    name: str = ""  # of an operator, or of a function that is called
    variable: Variable | None = None
    value: object = None  # of a built-in's first argument, if that is constant
    is_floating: bool = False  # a scalar or a vector
    has_hint: bool = False  # a loop with a pragma or an attribute before it

    def walk(self) -> Iterator["Term"]:
        pending = [self]
        while pending:
            yield (term := pending.pop())
            pending += reversed(term.parts)

    @property
    def bare(self) -> "Term":
        return self.parts[0].bare if self.kind == "parentheses" else self

    @property
    def plain(self) -> "Term":
        return self.parts[-1].plain if self.kind in ("cast", "parentheses") else self

    @property
    def is_access(self) -> bool:
        return self.kind in ("element", "member") or (self.kind, self.name) == ("unary", "*")

    @property
    def root(self) -> Variable | None:
        """The variable that this place or pointer is reached from."""
        if self.kind == "variable":
            return self.variable
        if not (self.is_access or self.kind in ("parentheses", "binary", "cast") or self.name == "&"):
            return None
        # Of two parts, the other is an index.
        return next((part.root for part in self.parts if part.type not in SCALARS or len(self.parts) == 1), None)

    def asks(self, function: str) -> bool:
        """For a position or a size in the dimension that is merged."""
        return self.kind == "call" and self.name == function and self.value == 0


class Function(NamedTuple):
    name: str
    parameters: list[Variable]
    result: str
    body: Term


class Terms:
    """Each function is lowered when it is first asked for."""

    def __init__(self, parsed: Parsed) -> None:
        self.tokens = parsed.tokens
        self._macros = {span for _, span in uses_in_code(parsed.cursors, parsed.tokens)}
        definitions = [one for one in parsed.declarations if one.kind == Kind.FUNCTION_DECL and one.is_definition()]
        self._definitions = {one.spelling: one for one in definitions}
        names = Counter(definition.spelling for definition in definitions)
        self._overloaded = {name for name, count in names.items() if count > 1}
        self._functions: dict[str, Function] = {}
        self._variables: dict[Cursor, Variable] = {}

    def function(self, name: str) -> Function | None:
        """None for a built-in."""
        if name not in self._functions and (cursor := self._definitions.get(name)):
            parameters = list(map(self._variable, cursor.get_arguments()))
            for position, parameter in enumerate(parameters):
                parameter.position = position
            body = self._term(list(cursor.get_children())[-1])
            self._functions[name] = Function(name, parameters, _type_name(cursor.result_type), body)
        return self._functions.get(name)

    def text(self, span: Span, changes: Mapping[Span, str]) -> str:
        """On one line, without comments and directives."""
        starts = {part.start: (part, text) for part, text in changes.items()}
        words, position = [], span.start
        for token in self.tokens.within(*span):
            if token.span.start >= position and not self.tokens.is_skipped(token.span):
                part, text = starts.get(token.span.start, (token.span, token.text))
                words.append(" " * (part.start > position) + text)
                position = part.end
        return "".join(words)

    def pragmas_before(self, offset: int) -> list[str]:
        """Those between the token there and the one before it."""
        after = self.tokens.code[self.tokens.index(offset) - 1].span.end
        return [
            "#" + " ".join(token.text for token in words)
            for sign, *words in self.tokens.directives_within(after, offset)
            if words and words[0].text == "pragma" and not self.tokens.is_skipped(sign.span)
        ]

    def next_token(self, offset: int) -> int:
        return self.tokens.code[self.tokens.index(offset)].span.start

    def _variable(self, cursor: Cursor) -> Variable:
        if cursor not in self._variables:
            type_ = inner = cursor.type.get_canonical()
            # An array as a parameter is a pointer.
            decays = cursor.kind == Kind.PARM_DECL and type_.kind in ARRAYS
            lengths, space = [], space_of(type_)
            if type_.kind == TypeKind.POINTER:
                space = space_of(inner := type_.get_pointee())
            while inner.kind in ARRAYS:
                lengths.append(inner.get_array_size())
                inner = inner.element_type
            name = POINTER if decays else _type_name(type_)
            volatile = bool(inner.is_volatile_qualified())
            self._variables[cursor] = Variable(
                cursor.spelling, name, _type_name(inner), tuple(lengths), space, volatile, cursor.location.offset
            )
        return self._variables[cursor]

    def _term(self, cursor: Cursor) -> Term:
        kind, span, children = cursor.kind, self.tokens.span_of(cursor), list(cursor.get_children())
        if kind.is_expression():
            return self._expression(cursor, span, [child for child in children if child.kind.is_expression()])
        if kind == Kind.UNEXPOSED_STMT and len(children) == 1:  # a loop with a pragma
            return replace(self._term(children[0]), has_hint=True)
        if kind == Kind.DECL_STMT:
            return Term("declarations", span, parts=[self._declaration(child) for child in children])
        if kind == Kind.FOR_STMT:
            return Term("for", span, parts=[*self._clauses(span, children[:-1]), self._term(children[-1])])
        if kind not in _KINDS:
            word = self.tokens.code[self.tokens.index(span.start)].text
            return Term("unknown", span, parts=list(map(self._term, children)) if word in SWITCHES else [], name=word)
        return Term(_KINDS[kind], span, parts=list(map(self._term, children)))

    def _declaration(self, cursor: Cursor) -> Term:
        if cursor.kind != Kind.VAR_DECL:
            return Term("constant", self.tokens.span_of(cursor))
        variable = self._variable(cursor)
        if (start := initialiser_of(cursor)) is not None:
            variable.start = self._term(start)
        parts = [variable.start] if variable.start else []
        return Term("declaration", self.tokens.span_of(cursor), parts=parts, variable=variable)

    def _clauses(self, loop: Span, children: list[Cursor]) -> list[Term]:
        """Clang leaves out those that are empty."""
        clauses, given = [], list(map(self._term, children))
        start = self.tokens.code[self.tokens.index(loop.start) + 1].span.end
        for ending in (";", ";", ")"):
            token = self.tokens.find((ending,), start)
            assert token is not None
            inside = (one for one in given if start <= one.span.start < token.span.start)
            clauses.append(next(inside, Term("block", Span(start, start))))
            start = token.span.end
        return clauses

    def _expression(self, cursor: Cursor, span: Span, children: list[Cursor]) -> Term:
        kind, term = cursor.kind, Term("constant", span, _type_name(cursor.type), is_floating=_is_floating(cursor.type))
        if span in self._macros:
            named = (one.referenced for one in walk(cursor) if one.kind == Kind.DECL_REF_EXPR)
            is_constant = all(one.spelling.startswith("__builtin_") for one in named)  # as in INFINITY
            return term if is_constant else Term("unknown", span, name=self.text(span, {}))
        if kind == Kind.DECL_REF_EXPR:
            if cursor.referenced.kind in (Kind.VAR_DECL, Kind.PARM_DECL):
                term.kind, term.variable = "variable", self._variable(cursor.referenced)
            return term
        if kind == Kind.CALL_EXPR:
            arguments = list(cursor.get_arguments())
            term.kind, term.name, term.parts = "call", cursor.spelling, list(map(self._term, arguments))
            term.value = evaluate(arguments[0]) if arguments and term.name.startswith("get_") else None
            return Term("unknown", span, name=term.name) if term.name in self._overloaded else term
        if kind == Kind.CXX_UNARY_EXPR:  # sizeof, of a variable that may become a vector
            return Term("size", span, term.type, value=evaluate(cursor))
        term.parts = list(map(self._term, children))
        if kind == Kind.UNEXPOSED_EXPR and len(children) == 1:
            if term.parts[0].span != span:
                term.kind = "member"
                return term
            if term.type == term.parts[0].type or term.type == POINTER:
                return term.parts[0]
            term.kind = "cast"
            return term
        if not children and any(not one.kind.is_reference() for one in cursor.get_children()):
            return Term("unknown", span, name="({ })")
        term.kind = _KINDS.get(kind, "other" if children else "constant")
        if term.kind == "unary":
            inner = term.parts[0].span
            term.name = self.text(
                Span(span.start, inner.start) if span.start < inner.start else Span(inner.end, span.end), {}
            )
        elif term.kind in ("binary", "assignment"):
            term.name = cursor.spelling
        if term.name in ("=", "++", "--"):
            term.kind = "assignment"
        return term


def terms_of(program: Program, woven: str) -> Terms | None:
    """The functions of a text that was woven from this program, or None if it has errors."""
    parsed = parse_again(program, woven)
    return None if parsed.unit_has_errors else Terms(parsed)


def _type_name(type_: Any) -> str:
    kind = type_.get_canonical().kind
    if kind == TypeKind.POINTER or kind in ARRAYS:
        return POINTER if kind == TypeKind.POINTER else ARRAY
    name = "int" if kind == TypeKind.ENUM else BASES.get(kind, OTHER)
    return name if name in SCALARS else OTHER


def _is_floating(type_: Any) -> bool:
    canonical = type_.get_canonical()
    return (
        BASES.get((canonical.element_type if canonical.kind == TypeKind.EXTVECTOR else canonical).get_canonical().kind)
        in FORMATS
    )
