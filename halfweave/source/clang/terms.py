"""Lower Clang's statements and expressions."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from halfweave.source.builtins import BuiltinKind
from halfweave.source.frontend import Frontend
from halfweave.source.text import Span
from halfweave.source.tokens import Tokens
from halfweave.source.tree import POINTER, Call, CType, Declared, Designation, Field, Form, Term, TypeName, Variable

from . import library
from .library import Cursor, Kind, children_of, kind_of
from .types import Types

_STATEMENTS: dict[Any, Form] = {
    Kind.COMPOUND_STMT: "block",
    Kind.NULL_STMT: "empty",
    Kind.IF_STMT: "if",
    Kind.FOR_STMT: "for",
    Kind.WHILE_STMT: "while",
    Kind.DO_STMT: "do",
    Kind.RETURN_STMT: "return",
    Kind.BREAK_STMT: "break",
    Kind.CONTINUE_STMT: "continue",
}
# Messages name these by their first word.
_UNKNOWN_STATEMENTS: dict[Any, Form] = {
    Kind.SWITCH_STMT: "switch",
    Kind.CASE_STMT: "case",
    Kind.DEFAULT_STMT: "default",
    Kind.GOTO_STMT: "goto",
    Kind.LABEL_STMT: "label",
    Kind.ASM_STMT: "assembly",
    Kind.MS_ASM_STMT: "assembly",
}
_EXPRESSIONS: dict[Any, Form] = {
    Kind.INTEGER_LITERAL: "integer",
    Kind.FLOATING_LITERAL: "literal",
    Kind.CHARACTER_LITERAL: "literal",
    Kind.CXX_BOOL_LITERAL_EXPR: "literal",
    Kind.STRING_LITERAL: "string",
    Kind.PAREN_EXPR: "parentheses",
    Kind.CSTYLE_CAST_EXPR: "cast",
    Kind.UNARY_OPERATOR: "unary",
    Kind.BINARY_OPERATOR: "binary",
    Kind.COMPOUND_ASSIGNMENT_OPERATOR: "assignment",
    Kind.CONDITIONAL_OPERATOR: "choice",
    Kind.ARRAY_SUBSCRIPT_EXPR: "element",
    Kind.MEMBER_REF_EXPR: "field",
    Kind.CXX_UNARY_EXPR: "size",
    Kind.INIT_LIST_EXPR: "list",
    Kind.COMPOUND_LITERAL_EXPR: "compound_literal",
    Kind.StmtExpr: "statement_expression",
    Kind.BLOCK_EXPR: "block_literal",
}
_ALWAYS_CONSTANT = ("integer", "literal", "size")
_CONSTANT_IF_OPERANDS_ARE = ("parentheses", "cast", "unary", "binary", "choice")


class Scope(Protocol):
    """The declarations of the text that is being lowered."""

    def declare(self, cursor: Cursor) -> Declared: ...

    def find(self, cursor: Cursor | None) -> Declared | None: ...

    def is_overloaded(self, name: str) -> bool: ...


class TermLowering:
    def __init__(self, frontend: Frontend, tokens: Tokens, types: Types, scope: Scope) -> None:
        self._frontend = frontend
        self._tokens = tokens
        self._types = types
        self._scope = scope
        self._is_in_macro = False

    def term(self, cursor: Cursor) -> Term:
        span = self._tokens.closed(library.span_of(cursor))
        if not library.is_expression(kind_of(cursor)):
            return self._statement(cursor, span)
        if span in self._tokens.macro_uses and not self._is_in_macro:
            return self._macro(cursor, span)
        return self._expression(cursor, span)

    def type_names(self, cursors: Sequence[Cursor]) -> list[TypeName]:
        return [
            TypeName(library.span_of(cursor), self._types.of(cursor.type), self._scope.find(cursor.referenced))
            for cursor in cursors
            if kind_of(cursor) == Kind.TYPE_REF
        ]

    def _terms_among(self, cursors: Sequence[Cursor]) -> Iterator[Cursor]:
        """Yield the statements and the expressions. Callers lower them in loops of their own, to save on recursion."""
        for cursor in cursors:
            kind = kind_of(cursor)
            if library.is_expression(kind) or library.is_statement(kind):
                yield cursor
            elif library.is_declaration(kind):  # such as a struct that is defined in a cast
                self._scope.declare(cursor)

    def _statement(self, cursor: Cursor, span: Span) -> Term:
        kind, cursors = kind_of(cursor), children_of(cursor)
        if kind == Kind.DECL_STMT:
            return Term("declarations", span, children=[self._declaration(child) for child in cursors])
        children = []
        for child in self._terms_among(cursors):
            children.append(self.term(child))
        if kind == Kind.UNEXPOSED_STMT and len(children) == 1:  # a statement with a pragma or an attribute
            children[0].with_hint = span
            return children[0]
        if kind not in _STATEMENTS:
            first = self._tokens.at(span.start)
            form = _UNKNOWN_STATEMENTS.get(kind, "other_statement")
            return Term(form, span, children=children, name=first.text if first else "")
        statement = Term(_STATEMENTS[kind], span, children=children)
        if kind == Kind.FOR_STMT:
            statement.parts = [*self._clauses(span, children[:-1]), children[-1]]
        return statement

    def _declaration(self, cursor: Cursor) -> Term:
        declared = self._scope.declare(cursor)
        span = self._tokens.closed(declared.span)
        if not isinstance(declared, Variable):
            return Term("other_declaration", span, children=declared.terms(), declared=declared)
        declaration = Term("declaration", span, children=declared.terms(), declared=declared)
        declared.start = declared.initialiser
        declaration.parts = [declared.start] if declared.start else []
        return declaration

    def _clauses(self, loop: Span, written: Sequence[Term]) -> list[Term]:
        """Return all three clauses of a `for` loop. Clang leaves out those that are empty."""
        clauses = []
        opening = self._tokens.find(("(",), loop.start)
        start = opening.span.end if opening else loop.end
        for ending in (";", ";", ")"):
            token = self._tokens.find((ending,), start)
            end = token.span if token else Span(start, start)  # a macro may hide it
            inside = (clause for clause in written if start <= clause.span.start < end.start)
            clauses.append(next(inside, None) or Term("empty", Span(start, start)))
            start = end.end
        return clauses

    def _macro(self, cursor: Cursor, span: Span) -> Term:
        self._is_in_macro = True
        expansion = self._expression(cursor, span)
        self._is_in_macro = False
        macro = Term("macro", span, expansion.used_as, [expansion], value=number_of(_without_conversions(cursor)))
        if any(map(_names_something, expansion.walk_all())):
            macro.make_unknown(self._tokens.text(span, {}))
        return macro

    def _expression(self, cursor: Cursor, span: Span) -> Term:
        kind, ctype = kind_of(cursor), self._types.of(cursor.type)
        if kind == Kind.DECL_REF_EXPR:
            return self._name(cursor, span, ctype)
        cursors = children_of(cursor)
        if kind == Kind.CALL_EXPR:
            return self._call(cursor, cursors, span, ctype)
        children = []
        for child in self._terms_among(cursors):
            children.append(self.term(child))
        if kind == Kind.UNEXPOSED_EXPR:
            return self._unexposed(cursors, children, span, ctype)

        form, name, is_postfix = self._form_of(kind), "", False
        if form == "unary":
            name, is_postfix = library.unary_operator(cursor)
        elif form in ("binary", "assignment"):
            name = cursor.spelling
        elif form in ("statement_expression", "block_literal"):
            name = "({ })"
        if name in ("=", "++", "--"):
            form = "assignment"
        term = Term(form, span, ctype, children, name, is_postfix=is_postfix)
        if len(cursors) > len(children):
            term.type_names = self.type_names(cursors)
        if form == "field":
            term.member = self._types.field(cursor.referenced)
        elif _is_constant(term):
            term.value = number_of(cursor)
        return term

    def _form_of(self, kind: Any) -> Form:
        return _EXPRESSIONS.get(kind, "other")

    def _name(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        referenced = cursor.referenced
        kind = kind_of(referenced)
        if kind in (Kind.VAR_DECL, Kind.PARM_DECL):
            return Term("variable", span, ctype, declared=self._scope.declare(referenced))
        if kind == Kind.ENUM_CONSTANT_DECL:
            return Term("enumerator", span, ctype, declared=self._scope.find(referenced), value=number_of(cursor))
        return Term("function", span, ctype, declared=self._scope.find(referenced))

    def _call(self, cursor: Cursor, cursors: Sequence[Cursor], span: Span, ctype: CType) -> Call:
        called, name, referenced = cursors[0], cursor.spelling, cursor.referenced
        is_by_name = referenced is not None and kind_of(referenced) == Kind.FUNCTION_DECL
        indirection = [] if is_by_name else [self.term(called)]
        arguments = [self.term(argument) for argument in cursors[1:]]
        call = Call(
            "call",
            span,
            ctype,
            indirection + arguments,
            name,
            declared=self._scope.find(referenced) if is_by_name else None,
            arguments=arguments,
            name_span=library.span_of(called),
        )
        call.parts = arguments
        if self._scope.is_overloaded(name):  # the analyses know functions by their names
            call.make_unknown(name)
        elif arguments and self._frontend.builtin(name).kind is BuiltinKind.QUERY:
            call.value = number_of(cursors[1])
        return call

    def _unexposed(self, cursors: Sequence[Cursor], children: list[Term], span: Span, ctype: CType) -> Term:
        """Tell apart the expressions that Clang's C interface has no kind for."""
        if ctype.kind == "void" and len(cursors) > 1 and self._is_designated(cursors, span):
            designators = [self._designator(cursor) for cursor in cursors[:-1]]
            return Designation("designation", span, ctype, children, designators=designators)
        if len(children) != 1:
            return Term("other", span, ctype, children, type_names=self.type_names(cursors))
        [operand] = children
        if operand.span == span:
            return converted(operand, ctype)
        form: Form = "swizzle" if operand.span.start == span.start else "intrinsic"
        return Term(form, span, ctype, children, type_names=self.type_names(cursors))

    def _is_designated(self, cursors: Sequence[Cursor], span: Span) -> bool:
        """A call of an atomic intrinsic can be void too, and starts with a name."""
        first = self._tokens.at(span.start)
        is_call = first is not None and first.is_name and kind_of(cursors[0]) != Kind.MEMBER_REF
        return self._is_in_macro or not is_call

    def _designator(self, cursor: Cursor) -> Field | int | None:
        if kind_of(cursor) == Kind.MEMBER_REF:
            return self._types.field(cursor.referenced)
        index = library.evaluate(cursor)
        return index if isinstance(index, int) else None


def converted(operand: Term, ctype: CType) -> Term:
    """Apply an implicit conversion. Most only read a variable or turn an array into a pointer, and need no term."""
    read = operand
    read.is_read = True
    while read.form in ("parentheses", "swizzle"):
        read = read.children[0]
        read.is_read = True
    if ctype.category in (operand.type, POINTER):
        operand.used_as = ctype
        return operand
    return Term("conversion", operand.span, ctype, [operand])


def _without_conversions(cursor: Cursor) -> Cursor:
    while kind_of(cursor) == Kind.UNEXPOSED_EXPR:
        operands = [child for child in children_of(cursor) if library.is_expression(kind_of(child))]
        if len(operands) != 1 or library.span_of(operands[0]) != library.span_of(cursor):
            break
        cursor = operands[0]
    return cursor


def _is_constant(term: Term) -> bool:
    if term.form in _ALWAYS_CONSTANT:
        return True
    if term.form not in _CONSTANT_IF_OPERANDS_ARE or term.ctype.points or term.ctype.kind == "vector":
        return False
    operands = term.children[-1:] if term.form == "cast" else term.children
    return all(_has_value(operand.unconverted) for operand in operands)


def _has_value(term: Term) -> bool:
    return term.value is not None and term.form != "call"


def number_of(cursor: Cursor) -> int | float | None:
    value = library.evaluate(cursor)
    return None if isinstance(value, bytes) else value


def _names_something(term: Term) -> bool:
    """INFINITY and its kin call the compiler's own functions, and are constants all the same."""
    if term.form == "call":
        return not term.name.startswith("__builtin_")
    return term.form in ("variable", "enumerator", "function")
