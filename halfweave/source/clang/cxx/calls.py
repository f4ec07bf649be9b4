"""Lower the calls of C++, many of which are written as operators, as declarations, or not at all."""

from collections.abc import Sequence
from typing import Protocol

from clang.cindex import TypeKind

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, kind_of
from halfweave.source.clang.terms import Scope, TermLowering, converted
from halfweave.source.text import Span
from halfweave.source.tokens import Tokens
from halfweave.source.tree import IMPLICIT_CODE, Call, CType, Function, Term

from . import cursors
from .types import CxxTypes

_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "++", "--")


class CxxScope(Scope, Protocol):
    def is_lowered(self, function: Cursor) -> bool: ...


class CallLowering:
    def __init__(self, terms: TermLowering, tokens: Tokens, types: CxxTypes, scope: CxxScope) -> None:
        self._terms = terms
        self._tokens = tokens
        self._types = types
        self._scope = scope

    def term(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        parts = [child for child in children_of(cursor) if library.is_expression(kind_of(child))]
        term = self._written(cursor.referenced, parts, span, ctype)
        defaults = (part for part in parts if not library.span_of(part).end)
        if any(library.evaluate(default) is None for default in defaults):
            term.make_unknown(IMPLICIT_CODE)
        return term

    def _written(self, function: Cursor | None, parts: Sequence[Cursor], span: Span, ctype: CType) -> Term:
        if function is None or kind_of(function) not in cursors.FUNCTIONS:
            return self._through_pointer(parts, span, ctype)
        if kind_of(function) == Kind.CONSTRUCTOR:
            return self._construction(function, self._arguments(parts), span, ctype)
        if len(parts) > 1 and _names_operator(parts[1], function):
            operands = self._arguments([parts[0], *parts[2:]])
            return self._operator(function, operands, library.span_of(parts[1]), span, ctype)
        called, receiver = parts[0], None
        name_span = library.span_of(called)
        if kind_of(called) == Kind.MEMBER_REF_EXPR:
            objects = [child for child in children_of(called) if library.is_expression(kind_of(child))]
            receiver = self._terms.term(objects[0]) if objects else None
            name_span = Span(library.offset_of(called.location), name_span.end)
        is_conversion = kind_of(function) == Kind.CONVERSION_FUNCTION and ctype.kind == "scalar"
        if is_conversion and receiver and receiver.ctype.kind == "scalar":
            return converted(receiver, ctype)
        return self._call(function, receiver, self._arguments(parts[1:]), name_span, span, ctype)

    def _arguments(self, parts: Sequence[Cursor]) -> list[Term]:
        """A default argument has no text here."""
        return [self._terms.term(part) for part in parts if library.span_of(part).end]

    def _through_pointer(self, parts: Sequence[Cursor], span: Span, ctype: CType) -> Term:
        return Term("block_literal", span, ctype, self._arguments(parts), "a call through a pointer")

    def _construction(self, constructor: Cursor, arguments: list[Term], span: Span, ctype: CType) -> Term:
        is_plain = cursors.is_compilers_own(constructor) or (ctype.kind in ("scalar", "vector") and not arguments)
        if is_plain and not arguments:
            return Term("other", span, ctype)
        is_number = ctype.kind == "scalar" and len(arguments) == 1 and arguments[0].ctype.kind == "scalar"
        is_copy = ctype.kind == "vector" and (constructor.is_copy_constructor() or constructor.is_move_constructor())
        if is_plain or is_number or is_copy:
            return converted(arguments[0], ctype)
        return self._call(constructor, None, arguments, Span(span.start, span.start), span, ctype)

    def _operator(self, function: Cursor, operands: list[Term], name_span: Span, span: Span, ctype: CType) -> Term:
        operator = function.spelling.removeprefix("operator")
        is_languages = not self._scope.is_lowered(function)
        is_on_numbers = all(operand.used_as.kind == "scalar" for operand in operands)
        is_copy = operator == "=" and (cursors.is_compilers_own(function) or operands[0].ctype.kind == "vector")
        if is_languages and (is_on_numbers or is_copy):
            return _as_in_c(operator, operands, span, ctype)
        if kind_of(function) == Kind.CXX_METHOD:
            return self._call(function, operands[0], operands[1:], name_span, span, ctype)
        return self._call(function, None, operands, name_span, span, ctype)

    def _call(
        self, function: Cursor, receiver: Term | None, arguments: list[Term], name_span: Span, span: Span, ctype: CType
    ) -> Call:
        # The `int` that marks `x++` as postfix has the operator's own text.
        arguments = [argument for argument in arguments if argument.span != name_span or argument.form != "integer"]
        callee = self._scope.declare(function) if self._scope.is_lowered(function) else None
        parameters = [argument.type for argument in function.get_arguments()][: len(arguments)]
        call = Call(
            "call",
            span,
            ctype,
            [receiver, *arguments] if receiver else arguments,
            callee.name if callee else cursors.qualified_name(function),
            declared=callee,
            arguments=arguments,
            name_span=name_span,
            receiver=receiver,
            returns_reference=function.result_type.get_canonical().kind in cursors.REFERENCES,
            by_reference=[position for position, type_ in enumerate(parameters) if cursors.refers_to_changeable(type_)],
            with_template_arguments=self._with_template_arguments(function, name_span) if callee else None,
        )
        call.parts = arguments
        is_method = callee.is_method if isinstance(callee, Function) else receiver is not None
        # A group's `sync()` and its kin change nothing that the analyses follow, unlike the author's methods.
        is_authors = callee is not None or library.is_in_main_file(function)
        if call.by_reference or (is_method and is_authors) or call.returns_reference:
            call.make_unknown(call.name)
        return call

    def _with_template_arguments(self, function: Cursor, name_span: Span) -> str | None:
        """Once a parameter has another type, the template's arguments can no longer be deduced from it."""
        arguments = cursors.template_arguments(function)
        written = self._tokens.text(name_span, {})
        if not arguments or None in arguments or not function.spelling.isidentifier():
            return None
        if not written.endswith(">"):
            return f"{written}<{', '.join(map(str, arguments))}>"
        deduced = arguments[_count_arguments(written) :]
        separator = "" if written.endswith("<>") else ", "
        return f"{written[:-1]}{separator}{', '.join(map(str, deduced))}>" if deduced else None


def _names_operator(part: Cursor, function: Cursor) -> bool:
    """Clang lists an operator's function behind its first operand."""
    referenced = part.referenced
    is_function = referenced is not None and library.identity(referenced) == library.identity(function)
    return bool(is_function and kind_of(part) != Kind.CALL_EXPR and part.type.get_canonical().kind == TypeKind.POINTER)


def _as_in_c(operator: str, operands: list[Term], span: Span, ctype: CType) -> Term:
    """The operators of `__half` are functions, and so is the assignment of a struct."""
    if operator in ("++", "--"):
        return Term("assignment", span, ctype, operands[:1], operator, is_postfix=len(operands) > 1)
    if operator in _ASSIGNMENTS:
        return Term("assignment", span, ctype, [operands[0], converted(operands[1], operands[0].ctype)], operator)
    return Term("unary" if len(operands) == 1 else "binary", span, ctype, operands, operator)


def _count_arguments(name: str) -> int:
    """Count the template's arguments that a name ends with."""
    if name.endswith("<>"):
        return 0
    depth, count = 0, 1
    for character in reversed(name):
        depth += (character in ">)") - (character in "<(")
        if depth == 0:
            break
        if depth == 1 and character == ",":
            count += 1
    return count
