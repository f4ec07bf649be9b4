"""Lower the declarations of CUDA C++, and say which of them have to keep their types."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from clang.cindex import StorageClass, TypeKind

from halfweave.source.clang import library
from halfweave.source.clang.declarations import Declarations
from halfweave.source.clang.library import Cursor, Kind, children_of, identity, kind_of
from halfweave.source.frontend import Frontend
from halfweave.source.tokens import Tokens
from halfweave.source.tree import Contents, Declared, Field, Function, Term, Variable
from halfweave.source.tree.nodes import DeclaredKind

from . import cursors
from .kernels import Roots, is_probe, probed
from .reach import References
from .signatures import why_fixed
from .terms import CxxTermLowering
from .types import CxxTypes, in_space

_KINDS: dict[Any, DeclaredKind] = {
    **dict.fromkeys(cursors.METHODS, "function"),
    Kind.CLASS_DECL: "record",
    Kind.TYPE_ALIAS_DECL: "typedef",
}
_MIXED_TYPES = "its template is also used with other types"


class CxxDeclarations(Declarations):
    _types: CxxTypes

    def __init__(self, frontend: Frontend, tokens: Callable[[], Tokens], roots: Roots) -> None:
        super().__init__(frontend, tokens)
        self._roots = roots
        self._names: dict[int, str] = {}  # of the functions that are lowered, by their first declarations

    def _new_types(self) -> CxxTypes:
        return CxxTypes(self._frontend)

    @cached_property
    def _terms(self) -> CxxTermLowering:
        return CxxTermLowering(self._frontend, self._tokens(), self._types, self)

    def at_file_scope(self, top_level: Sequence[Cursor]) -> list[Declared]:
        """Functions come last, since those of a class or a template may use what is declared behind their text."""
        written = [cursor for cursor in cursors.flattened(top_level) if not is_probe(cursor)]
        kernels = probed(top_level)
        reached = References().reached_from([*written, *kernels.values()])
        own = sorted(filter(_stands_at_file_scope, reached), key=_position)
        self._name_functions([cursor for cursor in own if kind_of(cursor) in cursors.FUNCTIONS])
        declarations = super().at_file_scope(own)
        self._tell_instances_apart(own)
        self._pin_base_classes(own)
        for number, kernel in kernels.items():
            function = self.declare(kernel)
            assert isinstance(function, Function)
            function.named_by += (self._roots.kernels[number],)
        return declarations

    def is_overloaded(self, name: str) -> bool:
        return False

    def is_lowered(self, function: Cursor) -> bool:
        """False for the language's own functions, and for lambdas and the methods of local classes."""
        return identity(function.canonical) in self._names

    def _name_functions(self, functions: Iterable[Cursor]) -> None:
        """The analyses know functions by their names, so overloads and instantiations get different ones."""
        namesakes: dict[str, dict[int, Cursor]] = defaultdict(dict)
        for function in functions:
            scope = cursors.scope_of(function)
            is_member = scope is not None and kind_of(scope) in cursors.RECORDS
            name = function.spelling
            if is_member and scope is not None and kind_of(function) != Kind.CONSTRUCTOR:
                name = f"{scope.spelling if scope.spelling.isidentifier() else 'struct'}::{name}"
            namesakes[name][identity(function.canonical)] = function
        for name, overloads in namesakes.items():
            lists = [",".join(map(str, cursors.template_arguments(function))) for function in overloads.values()]
            if len(set(lists)) < len(lists) or not all(lists) or any("." in text for text in lists):
                lists = [str(number) for number in range(1, len(lists) + 1)]
            for key, arguments in zip(overloads, lists, strict=True):
                self._names[key] = name if len(overloads) == 1 else f"{name}<{arguments}>"

    def _tell_instances_apart(self, own: Sequence[Cursor]) -> None:
        """An edit to a template's text holds for all its instantiations, which is right only if their types agree."""
        by_text: dict[int, list[Cursor]] = defaultdict(list)
        for cursor in own:
            if kind_of(cursor) in (*cursors.FUNCTIONS, *cursors.RECORDS) and library.template_of(cursor) is not None:
                by_text[library.offset_of(cursor.location)].append(cursor)
        for instances in by_text.values():
            types = Counter(map(cursors.types_of_instance, instances))
            for number, cursor in enumerate(instances, 1):
                declared = self.declare(cursor)
                declared.instance = number
                if len(types) > 1:
                    declared.pinned = _MIXED_TYPES
                if isinstance(declared, Function):
                    declared.shares_text = len(instances) > 1

    def _pin_base_classes(self, own: Sequence[Cursor]) -> None:
        """A derived class's own fields say nothing of these, in its layout or in a list that initialises it."""
        records = [cursor for cursor in own if kind_of(cursor) in cursors.RECORDS]
        written = (library.template_of(record) or record for record in records)
        bases = (
            child for record in written for child in children_of(record) if kind_of(child) == Kind.CXX_BASE_SPECIFIER
        )
        names = {word for base in bases for word in re.findall(r"\w+", base.type.spelling)}
        for record in records:
            if record.spelling in names:
                self.declare(record).pinned = "its struct is a base class"

    def _kind_of(self, cursor: Cursor) -> DeclaredKind:
        kind = kind_of(cursor)
        if kind == Kind.VAR_DECL and self._is_compile_time_value(cursor):
            return "other"
        if kind in cursors.FUNCTIONS and not self.is_lowered(cursor):
            return "other"
        return _KINDS.get(kind) or super()._kind_of(cursor)

    def _is_compile_time_value(self, variable: Cursor) -> bool:
        """Device code can use a constant of the host's only as a value, as it would a macro."""
        if self._has_word(variable, "constexpr"):
            return True
        return cursors.space_of(variable) is None and not cursors.is_local(variable)

    def _has_word(self, declaration: Cursor, word: str) -> bool:
        """Whether this is among its specifiers. A later variable of one statement starts at its own name."""
        tokens = self._tokens()
        index = tokens.index(library.offset_of(declaration.location)) - 1
        while index >= 0 and tokens.code[index].text not in (";", "{", "}"):
            if tokens.code[index].text == word and tokens.code[index - 1].text != "if":
                return True
            index -= 1
        return False

    def _common_fields(self, cursor: Cursor, kind: DeclaredKind) -> dict[str, Any]:
        common = super()._common_fields(cursor, kind)
        if kind == "function":
            common["name"] = self._names[identity(cursor.canonical)]
        elif kind == "variable" and kind_of(cursor) == Kind.VAR_DECL:
            space = cursors.space_of(cursor) or ("global" if cursor.storage_class == StorageClass.STATIC else None)
            if space:
                common["ctype"] = in_space(common["ctype"], space)
        return common

    def _variable(self, cursor: Cursor, common: dict[str, Any]) -> Variable:
        if common["ctype"].space == "local":  # each kernel's `extern __shared__` array is another memory
            storage = "extern" if cursor.storage_class == StorageClass.EXTERN else ""
            return Variable(**common, is_parameter=False, storage=storage, first=None)
        variable = super()._variable(cursor, common)
        if not variable.is_parameter and not cursors.is_local(cursor):
            variable.symbol = cursors.qualified_name(cursor)
        return variable

    def _function(self, cursor: Cursor, common: dict[str, Any]) -> Function:
        function = super()._function(cursor, common)
        function.is_kernel = cursors.is_kernel(cursor)
        function.written_name = library.name_span_of(cursor)
        function.is_method = kind_of(cursor) in cursors.METHODS and not cursor.is_static_method()
        function.is_in_namespace = cursors.scope_of(cursor) is not None
        function.is_constexpr = self._has_word(cursor, "constexpr")
        function.fixed_signature = why_fixed(cursor, self._roots, self._frontend)
        if function.is_constexpr:
            function.pinned = "it is in a constexpr function, which cannot convert to half"
        return function

    def _first_declaration(self, cursor: Cursor) -> Declared | None:
        return super()._first_declaration(cursor) if library.is_in_main_file(cursor.canonical) else None

    def _members(self, cursor: Cursor) -> list[Declared]:
        """Clang lists no members of an instantiation, but for its fields. Methods and variables stand at file scope."""
        if kind_of(cursor) not in cursors.RECORDS:
            return super()._members(cursor)
        members = children_of(cursor)
        if library.template_of(cursor) is not None:
            members = list(cursor.type.get_fields()) if library.is_in_main_file(cursor) else []
        kinds = (Kind.FIELD_DECL, Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL, Kind.ENUM_DECL, *cursors.RECORDS)
        return [self.declare(member) for member in members if kind_of(member) in kinds]

    def _contents(self, cursor: Cursor, kind: DeclaredKind) -> Contents:
        if kind == "other":
            return Contents((), (), (), None)
        if kind == "record":
            return Contents((), (), self._members(cursor), None)
        if kind == "field":
            return self._field_contents(cursor)
        if kind == "function":
            return self._function_contents(cursor)
        contents = super()._contents(cursor, kind)
        value = contents.value
        # A default constructor has only the place of the name. `p = Point()` and `p{}` fill the fields with zeros.
        name_end = cursor.location.offset + len(cursor.spelling.encode())
        if value and value.form == "other" and not value.children and value.span.end <= name_end:
            return contents._replace(value=None)
        return contents

    def _field_contents(self, cursor: Cursor) -> Contents:
        children = children_of(cursor)
        terms = [self._terms.term(child) for child in children if library.is_expression(kind_of(child))]
        has_value = terms and (terms[-1].form == "list" or self._tokens().before(terms[-1].span.start).text == "=")
        value = terms.pop() if has_value else None
        return Contents(self._terms.type_names(children), terms, (), value)

    def _function_contents(self, cursor: Cursor) -> Contents:
        children = children_of(cursor)
        parameters = [self.declare(argument) for argument in cursor.get_arguments()]
        has_body = bool(children) and kind_of(children[-1]) == Kind.COMPOUND_STMT
        initialisers: list[tuple[Field | None, Term]] = []
        field = None
        for child in children if kind_of(cursor) == Kind.CONSTRUCTOR else ():
            if kind_of(child) == Kind.MEMBER_REF:
                field = self._types.field_or_none(child.referenced)
            elif library.is_expression(kind_of(child)):
                if library.span_of(child).end:  # `sum()` has no value that is written
                    initialisers.append((field, self._terms.term(child)))
                field = None
        body = self._terms.term(children[-1]) if has_body else None
        return Contents(self._terms.type_names(children), (), parameters, body, initialisers)


def _stands_at_file_scope(cursor: Cursor) -> bool:
    """A template's own text is no declaration, and neither is what is inside it."""
    kind, scope = kind_of(cursor), cursors.scope_of(cursor)
    outer = scope
    while outer is not None:
        if kind_of(outer) in cursors.RECORD_TEMPLATES:
            return False
        outer = cursors.scope_of(outer)
    if kind in cursors.FUNCTIONS:
        return not cursors.is_compilers_own(cursor) and not cursor.is_deleted_method()
    if kind == Kind.VAR_DECL:
        return True
    if kind in cursors.RECORDS and cursor.type.kind != TypeKind.RECORD:  # a template, as it names itself
        return False
    if kind in cursors.RECORDS and library.template_of(cursor) is not None:
        return True
    is_member = scope is not None and kind_of(scope) != Kind.NAMESPACE
    return not is_member and kind in (*cursors.RECORDS, Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL, Kind.ENUM_DECL)


def _position(cursor: Cursor) -> tuple[bool, int, str]:
    is_function = kind_of(cursor) in cursors.FUNCTIONS
    return is_function, library.offset_of(cursor.location), cursor.type.get_canonical().spelling + cursor.get_usr()
