"""Lower Clang's declarations and statements to a Program."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from halfweave.core.formats import HALF

from .expressions import Expressions
from .libclang import Cursor, Kind, Tokens, initialiser_of, span_of
from .registry import Registry, outlives_launch
from .specifiers import Specifiers
from .sums import SumFinder
from .text import Span
from .tree import Function, Loop, Program, Role, Statement, Use

_RECORDS = (Kind.STRUCT_DECL, Kind.UNION_DECL)
_LOOPS = {Kind.FOR_STMT: "for", Kind.WHILE_STMT: "while", Kind.DO_STMT: "do"}


def lower(
    program: Program,
    cursors: Sequence[Cursor],
    tokens: Tokens,
    system_macros: Collection[Span],
    doubts: Mapping[Span, str],
) -> None:
    """Fill `program`. Whatever overlaps a doubt is pinned, with the doubt as the reason."""
    lowerer = _Lowerer(program, tokens, system_macros)
    program.doubts.extend(doubts.values())
    for group in _statements(cursors):
        span = Span(span_of(group[0]).start, span_of(group[-1]).end)
        doubted = [doubt for doubt in doubts if doubt.start < span.end and span.start < doubt.end]
        where = max(doubted[0].start, span.start) if doubted else span.start
        with lowerer.registry.pinning(doubts[doubted[0]] if doubted else None, where):
            lowerer.declarations(group)
    lowerer.registry.neighbours.settle()


def _statements(cursors: Sequence[Cursor]) -> list[list[Cursor]]:
    """Outside functions, the declarators of one statement are siblings that start at the same place."""
    return [list(group) for _, group in groupby(cursors, lambda cursor: span_of(cursor).start)]


class _Lowerer:
    def __init__(self, program: Program, tokens: Tokens, system_macros: Collection[Span]) -> None:
        self.program = program
        self.registry = Registry(program, tokens)
        self._specifiers = Specifiers(self.registry)
        self._expressions = Expressions(self.registry, self._specifiers, system_macros, self._statement)
        self._signatures: dict[str, list[int]] = {}
        self._seen_types: set[Cursor] = set()
        self._result: int | None = None
        self._touches: set[int] = set()
        self._sums: SumFinder | None = None
        self._attributed: set[Cursor] = set()  # loops that `#pragma unroll` or the like has to stand right before

    def declarations(self, cursors: Sequence[Cursor], *, separable: bool = True) -> None:
        for cursor in cursors:
            if cursor.kind == Kind.STATIC_ASSERT:
                self._type_expressions([cursor], understood=True)
            elif cursor.kind == Kind.ENUM_DECL and cursor not in self._seen_types:
                self._seen_types.add(cursor)
                self._type_expressions(list(cursor.get_children()), understood=True)
            elif cursor.kind in _RECORDS and cursor.is_definition() and cursor not in self._seen_types:
                self._seen_types.add(cursor)
                self.registry.type_of(cursor.type)
                members = [child for child in cursor.get_children() if child.kind.is_declaration()]
                for statement in _statements(members):
                    self.declarations(statement)
        if typedefs := [cursor for cursor in cursors if cursor.kind == Kind.TYPEDEF_DECL]:
            self._specifiers.add_typedefs(typedefs)
            if not self.registry.type_of(typedefs[0].type).has_format or "typeof" in self._text(typedefs[0]):
                self._type_expressions(typedefs, understood="typeof" not in self._text(typedefs[0]))

        named = [c for c in cursors if c.kind in (Kind.VAR_DECL, Kind.FIELD_DECL, Kind.FUNCTION_DECL)]
        if not named:
            return
        indices = [self._declare(cursor) for cursor in named]
        functions = [cursor for cursor in named if cursor.kind == Kind.FUNCTION_DECL]
        understood = self._specifiers.add_group(named, indices, separable=separable and not functions)
        self._type_expressions(named, understood=understood)
        for cursor, index in zip(named, indices, strict=True):
            if cursor.kind == Kind.FUNCTION_DECL:
                self._function(cursor, index)
            elif cursor.kind == Kind.VAR_DECL and (initialiser := initialiser_of(cursor)) is not None:
                declaration = self.program.declarations[index]
                static = declaration.owner is None or (declaration.space != "private" and not declaration.type.depth)
                static = static or (declaration.array and declaration.space != "private")
                self._begin(index)
                self._add(self._expressions.initialiser(initialiser, index, static=static))

    def _text(self, cursor: Cursor) -> str:
        return self.program.text[span_of(cursor)]

    def _declare(self, cursor: Cursor) -> int:
        if cursor.kind == Kind.FUNCTION_DECL:
            index = self.registry.declare(cursor, Role.RETURN, cursor.spelling, listed=cursor.is_definition())
        elif cursor.kind == Kind.FIELD_DECL:
            index = self.registry.declare(cursor, Role.FIELD, None)
        else:
            owner = self._expressions.function
            index = self.registry.declare(cursor, Role.VARIABLE, owner, listed=cursor.canonical == cursor)
            if (first := self.registry.find(cursor.canonical)) is not None:
                self.registry.join((first, index))
            if outlives_launch(cursor):
                self.program.program_scope.append(index)
        declaration = self.program.declarations[index]
        if declaration.type.base == HALF and (declaration.array or not declaration.type.depth):
            self.program.half_values.add(span_of(cursor))
        self._touches.add(index)
        return index

    def _type_expressions(self, cursors: Sequence[Cursor], *, understood: bool) -> None:
        """Array sizes and other constants, which may use `sizeof`, and the operands of `typeof`."""
        for cursor in cursors:
            initialiser = initialiser_of(cursor) if cursor.kind == Kind.VAR_DECL else None
            for child in cursor.get_children():
                if child.kind.is_expression() and (initialiser is None or child != initialiser):
                    with self.registry.pinning(None if understood else "typeof uses its type", child.location.offset):
                        self._begin()
                        self._add(Use(self._expressions.lower(child), discarded=True))

    def _function(self, cursor: Cursor, result: int) -> None:
        name, defined = cursor.spelling, cursor.is_definition()
        children = list(cursor.get_children())
        # Clang shows `__kernel` only as a calling convention.
        kernel = "device_kernel" in cursor.type.get_canonical().spelling
        parameters = []
        for parameter in cursor.get_arguments():
            index = self.registry.declare(parameter, Role.PARAMETER, name, listed=defined)
            self._specifiers.add_group([parameter], [index])
            parameters.append(index)
            type_ = self.program.declarations[index].type
            if type_.base == HALF and type_.floating:
                self.program.half_values.add(span_of(parameter))
            if kernel and type_.floating:
                self.program.kernel_values.add(index)
            if type_.base == "image":
                self.registry.pin(index, "it is an image", parameter.location.offset)

        name_end = cursor.location.offset + len(name)
        self.program.signatures.append(self.registry.opening(name, name_end, empty=not parameters))
        signature = [result, *parameters]
        for pair in zip(self._signatures.setdefault(cursor.get_usr(), signature), signature, strict=False):
            self.registry.join(pair)
        if cursor.mangled_name.startswith("_Z"):
            for index in parameters:
                self.registry.pin(index, "its type chooses among overloads", cursor.location.offset)
        if not defined:
            if cursor.get_definition() is None:
                for index in signature:
                    self.registry.pin(index, "its function is not defined in this source", cursor.location.offset)
            return

        self._result, self._touches = result, set(signature)
        self._sums = SumFinder(self.registry, cursor) if kernel else None
        with self._expressions.inside(name) as calls:
            self._statement(children[-1])
        body, touches = span_of(children[-1]), frozenset(self._touches)
        self.program.functions.append(
            Function(name, kernel, tuple(parameters), body, touches, frozenset(calls), result)
        )

    def _statement(self, cursor: Cursor, *, tested: bool = False, separable: bool = True) -> None:
        kind = cursor.kind
        if kind.is_expression():
            self._begin()
            self._add(Use(self._expressions.lower(cursor, discarded=not tested), discarded=not tested))
            return
        children = list(cursor.get_children())
        if kind == Kind.DECL_STMT:
            self.declarations(children, separable=separable)
        elif kind == Kind.RETURN_STMT and children:
            self._begin(self._result)
            self._add(self._expressions.stored(children[0], self._result))
        elif kind == Kind.RETURN_STMT:
            self.program.returns.append(span_of(cursor))
        elif kind in (Kind.ASM_STMT, Kind.MS_ASM_STMT):
            with self.registry.pinning("inline assembly uses it", cursor.location.offset):
                for child in children:
                    self._statement(child)
        else:
            if kind in _LOOPS:
                self.program.loops.append(Loop(_LOOPS[kind], span_of(cursor)))
            elif kind == Kind.IF_STMT:
                self.program.ifs.append(span_of(cursor))
            elif kind == Kind.UNEXPOSED_STMT:
                self._attributed.update(children)
            condition = self._condition(cursor, children)
            for child in children:
                self._statement(child, tested=child is condition, separable=kind != Kind.FOR_STMT)
            if self._sums and kind in (Kind.FOR_STMT, Kind.WHILE_STMT) and cursor not in self._attributed:
                self._begin()
                self.program.sums.extend(self._sums.sums_of(cursor, condition, children[-1]))

    def _condition(self, cursor: Cursor, children: list[Cursor]) -> Cursor | None:
        if cursor.kind in (Kind.IF_STMT, Kind.WHILE_STMT, Kind.SWITCH_STMT):
            return children[0]
        if cursor.kind == Kind.DO_STMT:
            return children[-1]
        if cursor.kind == Kind.FOR_STMT:
            # Clang leaves out the clauses that are empty, so position does not tell them apart.
            tokens = self.registry.tokens
            for child in children[:-1]:
                span = tokens.span_of(child)
                after = tokens.at(span.end)
                if tokens.code[tokens.index(span.start) - 1].text == ";" and after and after.text == ";":
                    return child
        return None

    def _begin(self, target: int | None = None) -> None:
        self.registry.touched = set()
        if target is not None:
            self.registry.touch(target)

    def _add(self, use: Use) -> None:
        touched, inexact = self.registry.touched, self.program.inexact_calls
        if touched or (inexact and use.node.span.holds(inexact[-1].name)):
            self.program.statements.append(Statement(use, frozenset(touched)))
            self._touches |= touched
