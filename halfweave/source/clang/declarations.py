"""Lower Clang's declarations. What is inside each is left until it is asked for."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from clang.cindex import StorageClass

from halfweave.source.frontend import Frontend
from halfweave.source.tokens import Tokens
from halfweave.source.tree import Contents, Declared, Function, Member, Variable
from halfweave.source.tree.nodes import DeclaredKind

from . import library
from .library import Cursor, Kind, identity, kind_of
from .terms import TermLowering
from .types import Types

_KINDS: dict[Any, DeclaredKind] = {
    Kind.VAR_DECL: "variable",
    Kind.PARM_DECL: "variable",
    Kind.FUNCTION_DECL: "function",
    Kind.FIELD_DECL: "field",
    Kind.TYPEDEF_DECL: "typedef",
    Kind.STRUCT_DECL: "record",
    Kind.UNION_DECL: "record",
    Kind.ENUM_DECL: "enumeration",
    Kind.ENUM_CONSTANT_DECL: "enumerator",
    Kind.STATIC_ASSERT: "assertion",
}
_STORAGE = {StorageClass.STATIC: "static", StorageClass.EXTERN: "extern"}


class Declarations:
    """Each declaration is lowered once, so they can be compared by identity."""

    def __init__(self, frontend: Frontend, tokens: Callable[[], Tokens]) -> None:
        self._frontend = frontend
        self._tokens = tokens
        self._types = self._new_types()
        self._lowered: dict[int, Declared] = {}
        self._namesakes: Counter[str] = Counter()  # how many functions of each name are defined

    def _new_types(self) -> Types:
        return Types(self._frontend)

    def at_file_scope(self, cursors: Sequence[Cursor]) -> list[Declared]:
        declarations = [self.declare(cursor) for cursor in cursors]
        functions = [declared for declared in declarations if isinstance(declared, Function)]
        for function in functions:
            if function.is_definition:
                (function.first or function).definition = function
                self._namesakes[function.name] += 1
        for function in functions:
            function.definition = (function.first or function).definition
        return declarations

    def declare(self, cursor: Cursor) -> Declared:
        if identity(cursor) not in self._lowered:
            self._lowered[identity(cursor)] = self._lower(cursor)
        return self._lowered[identity(cursor)]

    def find(self, cursor: Cursor | None) -> Declared | None:
        """Return what a name refers to, if the text has declared that so far."""
        return None if cursor is None else self._lowered.get(identity(cursor))

    def is_overloaded(self, name: str) -> bool:
        return self._namesakes[name] > 1

    @cached_property
    def _terms(self) -> TermLowering:
        return TermLowering(self._frontend, self._tokens(), self._types, self)

    def _lower(self, cursor: Cursor) -> Declared:
        kind = self._kind_of(cursor)
        common = self._common_fields(cursor, kind)
        if kind == "variable":
            return self._variable(cursor, common)
        if kind == "function":
            return self._function(cursor, common)
        if kind == "field":
            return Member(**common, field=self._types.field(cursor))
        declared = Declared(**common)
        if kind in ("record", "enumeration"):
            # The enumerators and types in it can be named from outside, whether or not its contents are asked for.
            self._members(cursor)
        return declared

    def _kind_of(self, cursor: Cursor) -> DeclaredKind:
        return _KINDS.get(kind_of(cursor), "other")

    def _common_fields(self, cursor: Cursor, kind: DeclaredKind) -> dict[str, Any]:
        return {
            "kind": kind,
            "name": cursor.spelling,
            "offset": library.offset_of(cursor.location),
            "span": library.span_of(cursor),
            "ctype": self._types.of(cursor.result_type if kind == "function" else cursor.type),
            "is_definition": cursor.is_definition(),
            "lower_contents": partial(self._contents, cursor, kind),
        }

    def _variable(self, cursor: Cursor, common: dict[str, Any]) -> Variable:
        first = self._first_declaration(cursor)
        return Variable(
            **common,
            is_parameter=kind_of(cursor) == Kind.PARM_DECL,
            storage=_STORAGE.get(cursor.storage_class, ""),
            first=first if isinstance(first, Variable) else None,
        )

    def _function(self, cursor: Cursor, common: dict[str, Any]) -> Function:
        parameters = []
        for position, argument in enumerate(cursor.get_arguments()):
            parameter = self.declare(argument)
            assert isinstance(parameter, Variable)
            parameter.position = position
            parameters.append(parameter)
        first = self._first_declaration(cursor)
        return Function(
            **common,
            parameters=parameters,
            is_kernel=self._frontend.is_kernel(cursor.type.get_canonical().spelling),
            is_overloadable=self._frontend.is_overloadable(cursor.mangled_name),
            first=first if isinstance(first, Function) else None,
            definition=first.definition if isinstance(first, Function) else None,
        )

    def _first_declaration(self, cursor: Cursor) -> Declared | None:
        """Return None for the first itself. That may be inside a body that is not lowered yet."""
        canonical = cursor.canonical
        return None if identity(canonical) == identity(cursor) else self.declare(canonical)

    def _members(self, cursor: Cursor) -> list[Declared]:
        return [self.declare(child) for child in library.children_of(cursor) if library.is_declaration(kind_of(child))]

    def _contents(self, cursor: Cursor, kind: DeclaredKind) -> Contents:
        children = library.children_of(cursor)
        members: list[Declared] = []
        value = None
        if kind in ("record", "enumeration"):
            members = self._members(cursor)
        elif kind == "function":
            members = [self.declare(argument) for argument in cursor.get_arguments()]
            value = children[-1] if cursor.is_definition() else None
        elif kind_of(cursor) == Kind.VAR_DECL:
            value = library.initialiser_of(cursor)
        expressions = [child for child in children if library.is_expression(kind_of(child)) and child != value]
        return Contents(
            type_names=self._terms.type_names(children),
            type_expressions=[self._terms.term(expression) for expression in expressions],
            members=members,
            value=None if value is None else self._terms.term(value),
        )
