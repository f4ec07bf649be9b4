"""Lower the statements and expressions that C++ adds to C."""

from collections.abc import Sequence
from typing import Any

from clang.cindex import TypeKind

from halfweave.source.builtins import BuiltinKind
from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, kind_of
from halfweave.source.clang.terms import TermLowering, converted, number_of
from halfweave.source.frontend import Frontend
from halfweave.source.text import Span
from halfweave.source.tokens import Tokens
from halfweave.source.tree import IMPLICIT_CODE, Call, CType, Form, Term, Variable

from . import cursors
from .calls import CallLowering, CxxScope
from .types import CxxTypes

_CASTS = (
    *(Kind.CSTYLE_CAST_EXPR, Kind.CXX_FUNCTIONAL_CAST_EXPR),
    *(Kind.CXX_STATIC_CAST_EXPR, Kind.CXX_REINTERPRET_CAST_EXPR, Kind.CXX_CONST_CAST_EXPR),
)
_WITH_HEAD = (Kind.IF_STMT, Kind.WHILE_STMT, Kind.SWITCH_STMT, Kind.FOR_STMT, Kind.CXX_FOR_RANGE_STMT)
_PLACES = ("variable", "element", "field", "swizzle")
_VOID = CType(kind="void")
_AXES = "xyz"


class CxxTermLowering(TermLowering):
    _types: CxxTypes
    _scope: CxxScope

    def __init__(self, frontend: Frontend, tokens: Tokens, types: CxxTypes, scope: CxxScope) -> None:
        super().__init__(frontend, tokens, types, scope)
        self._calls = CallLowering(self, tokens, types, scope)

    def _form_of(self, kind: Any) -> Form:
        return "cast" if kind in _CASTS else super()._form_of(kind)

    def _statement(self, cursor: Cursor, span: Span) -> Term:
        if kind_of(cursor) in _WITH_HEAD and self._declares_in_head(cursor):
            return self._with_declarations_in_head(cursor, span)
        return super()._statement(cursor, span)

    def _head_of(self, statement: Cursor) -> Span:
        opening = self._tokens.find(("(",), library.span_of(statement).start)
        closing = self._tokens.find((")",), opening.span.end) if opening else None
        return Span(opening.span.end, closing.span.start) if opening and closing else Span(0, 0)

    def _declares_in_head(self, statement: Cursor) -> bool:
        if any(kind_of(child) == Kind.VAR_DECL for child in children_of(statement)):
            return True
        head = self._head_of(statement)
        first = self._tokens.find((";", ")"), head.start) if head.end else None
        return kind_of(statement) != Kind.FOR_STMT and first is not None and first.text == ";"

    def _with_declarations_in_head(self, cursor: Cursor, span: Span) -> Term:
        """Nothing in the head can change, and control cannot be followed. The statements under it are woven as ever."""
        head = self._head_of(cursor)
        in_head: list[Term] = []
        others: list[Term] = []
        for child in children_of(cursor):
            if kind_of(child) == Kind.VAR_DECL:
                in_head.append(self._variable_in_head(child, has_own_value=kind_of(cursor) != Kind.CXX_FOR_RANGE_STMT))
            elif library.is_expression(kind_of(child)) or library.is_statement(kind_of(child)):
                (in_head if library.span_of(child).start < head.end else others).append(self.term(child))
        children = [Term("block_literal", head, _VOID, in_head, "a declaration"), *others]
        keyword = self._tokens.at(span.start)
        return Term("other_statement", span, children=children, name=f"{keyword.text if keyword else ''} (…)")

    def _variable_in_head(self, cursor: Cursor, *, has_own_value: bool) -> Term:
        declared = self._scope.declare(cursor)
        if not has_own_value:  # the compiler's code gives it each element
            vars(declared)["contents"] = declared.contents._replace(value=None)
        return Term("declarations", declared.span, children=[self._declaration(cursor)])

    def _declaration(self, cursor: Cursor) -> Term:
        declaration = super()._declaration(cursor)
        if declaration.variable and declaration.variable.ctype.is_reference:
            declaration.make_unknown("a reference")
        elif declaration.variable and cursors.runs_code_by_itself(cursor.type):
            declaration.make_unknown(IMPLICIT_CODE)
        elif declaration.variable and cursor.type.get_canonical().kind == TypeKind.ENUM:
            declaration.make_unknown("enum")
        return declaration

    def _expression(self, cursor: Cursor, span: Span) -> Term:
        term = self._written_expression(cursor, span)
        if kind_of(cursor) in (Kind.CALL_EXPR, Kind.INIT_LIST_EXPR) and cursors.runs_code_by_itself(cursor.type):
            term.make_unknown(IMPLICIT_CODE)
        return term

    def _written_expression(self, cursor: Cursor, span: Span) -> Term:
        kind = kind_of(cursor)
        ctype = self._types.of(cursor.type)
        if kind == Kind.MEMBER_REF_EXPR:
            return self._member(cursor, span, ctype)
        if kind == Kind.CALL_EXPR:
            return self._calls.term(cursor, span, ctype)
        if kind == Kind.LAMBDA_EXPR:
            return self._lambda(cursor, span, ctype)
        if kind in (Kind.CXX_NULL_PTR_LITERAL_EXPR, Kind.GNU_NULL_EXPR):
            return Term("integer", span, CType(kind="scalar", base="long", size=8), value=0)
        term = super()._expression(cursor, span)
        return self._cast(term) if term.form == "cast" else term

    def _cast(self, cast: Term) -> Term:
        if not cast.children:
            return Term("other", cast.span, cast.ctype)
        operand = cast.children[-1]
        if place := _read_as_bits(operand):
            return Term("parentheses", cast.span, cast.ctype, [converted(place, place.ctype)])
        if operand.form == "list":  # `float4{x, y, z, w}`
            operand.span = cast.span
            return operand
        if operand.span == cast.span:  # `Point(x)`, which calls a constructor
            return operand
        type_words = [token.text for token in self._tokens.within(cast.span.start, operand.span.start)]
        # A cast to any other type reads its operand first.
        takes_place = operand.bare.form in _PLACES and not operand.is_read and cast.ctype.kind != "void"
        if takes_place or "&" in type_words or "&&" in type_words:
            cast.make_unknown("&")
        return cast

    def _name(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        referenced = cursor.referenced
        if referenced is None or not cursor.spelling or kind_of(referenced) == Kind.TEMPLATE_NON_TYPE_PARAMETER:
            return self._template_parameter(cursor, span, ctype)
        kind = kind_of(referenced)
        if kind not in (Kind.VAR_DECL, Kind.PARM_DECL):
            term = super()._name(cursor, span, ctype)
            if term.form == "function" and kind not in cursors.FUNCTIONS:  # such as a structured binding
                term.make_unknown(cursor.spelling)
            return term
        if not library.is_in_main_file(referenced):
            return self._languages_variable(cursor, span, ctype)
        declared = self._scope.declare(referenced)
        if not isinstance(declared, Variable):
            return Term("enumerator", span, ctype, value=number_of(cursor))
        # Only the declaration knows which memory it is in.
        term = Term("variable", span, ctype if declared.ctype.is_reference else declared.ctype, declared=declared)
        if declared.ctype.is_reference and not (declared.is_parameter and declared.ctype.is_const):
            term.make_unknown("a reference")
        return term

    def _template_parameter(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        value = number_of(cursor)
        return Term("enumerator" if value is not None else "other", span, ctype, value=value)

    def _languages_variable(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        term = Term("enumerator", span, ctype, value=number_of(cursor))
        if self._frontend.builtin(cursor.spelling).kind is BuiltinKind.QUERY:  # all of `threadIdx` at once
            term.make_unknown(cursor.spelling)
        return term

    def _member(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        referenced = cursor.referenced
        objects = [child for child in children_of(cursor) if library.is_expression(kind_of(child))]
        if objects and (query := self._query(objects[0], cursor.spelling, span, ctype)):
            return query
        if referenced is not None and kind_of(referenced) in (Kind.VAR_DECL, Kind.ENUM_CONSTANT_DECL):
            return self._name(cursor, span, ctype)
        children = [self.term(child) for child in objects]
        if referenced is None or kind_of(referenced) != Kind.FIELD_DECL:
            return Term("other", span, ctype, children)
        if children and children[0].ctype.held.kind == "vector":
            return Term("swizzle", span, ctype, children)
        term = Term("field", span, ctype, children, member=self._types.field_or_none(referenced))
        if not children or kind_of(objects[0]) == Kind.CXX_THIS_EXPR:
            term.make_unknown("this")
        return term

    def _query(self, variable: Cursor, axis: str, span: Span, ctype: CType) -> Call | None:
        """`threadIdx.x` becomes a call with the dimension as its value, as OpenCL has it."""
        if kind_of(variable) != Kind.DECL_REF_EXPR or axis not in _AXES or variable.referenced is None:
            return None
        name = variable.spelling
        if self._frontend.builtin(name).kind is not BuiltinKind.QUERY or library.is_in_main_file(variable.referenced):
            return None
        return Call("call", span, ctype, name=name, value=_AXES.index(axis), arguments=[], name_span=span)

    def _lambda(self, cursor: Cursor, span: Span, ctype: CType) -> Term:
        children = []
        for child in children_of(cursor):
            if kind_of(child) == Kind.PARM_DECL:
                self._scope.declare(child)
            elif library.is_expression(kind_of(child)) or library.is_statement(kind_of(child)):
                children.append(self.term(child))
        return Term("block_literal", span, ctype, children, "a lambda")

    def _unexposed(self, children_cursors: Sequence[Cursor], children: list[Term], span: Span, ctype: CType) -> Term:
        """A conversion by a constructor may leave its operand a narrower span than its own."""
        if len(children) == 1 and children[0].span != span and ctype.kind != "void":
            return converted(children[0], ctype)
        return super()._unexposed(children_cursors, children, span, ctype)


def _read_as_bits(term: Term) -> Term | None:
    """Return the place in `T{(place).bits}`, which is how woven text may read a value in a fitted format."""
    if term.form != "list" or not term.ctype.fitted_struct or len(term.children) != 1:
        return None
    [member] = term.children
    is_its_bits = member.form == "field" and member.children and member.children[0].ctype.fitted_struct
    return member.children[0] if is_its_bits else None
