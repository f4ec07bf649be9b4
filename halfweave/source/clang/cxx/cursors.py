"""Questions about Clang's cursors that only C++ raises."""

import re
from collections.abc import Iterable, Iterator

from clang.cindex import TemplateArgumentKind, TypeKind

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, kind_of

METHODS = (Kind.CXX_METHOD, Kind.CONSTRUCTOR, Kind.DESTRUCTOR, Kind.CONVERSION_FUNCTION)
FUNCTIONS = (Kind.FUNCTION_DECL, *METHODS)
RECORDS = (Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.UNION_DECL)
RECORD_TEMPLATES = (Kind.CLASS_TEMPLATE, Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
SCOPES = (Kind.NAMESPACE, Kind.LINKAGE_SPEC)
REFERENCES = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)

_SPACES = {Kind.CUDASHARED_ATTR: "local", Kind.CUDACONSTANT_ATTR: "constant", Kind.CUDADEVICE_ATTR: "global"}
_NUMBER = re.compile(r"-?\b(\d\w*|true|false)\b")


def flattened(cursors: Iterable[Cursor]) -> Iterator[Cursor]:
    """Yield the declarations, with those in namespaces and in `extern "C"` in place of these."""
    for cursor in cursors:
        if kind_of(cursor) in SCOPES:
            yield from flattened(children_of(cursor))
        elif library.is_declaration(kind_of(cursor)):
            yield cursor


def is_kernel(function: Cursor) -> bool:
    return any(kind_of(child) == Kind.CUDAGLOBAL_ATTR for child in children_of(function))


def is_marked_for_device(function: Cursor) -> bool:
    return any(kind_of(child) in (Kind.CUDAGLOBAL_ATTR, Kind.CUDADEVICE_ATTR) for child in children_of(function))


def space_of(variable: Cursor) -> str | None:
    """Return the memory that its attributes put it in. `__device__` may stand beside either of the others."""
    kinds = {kind_of(child) for child in children_of(variable)}
    return next((space for kind, space in _SPACES.items() if kind in kinds), None)


def scope_of(cursor: Cursor) -> Cursor | None:
    """Return the namespace, class or function that a declaration is in."""
    parent = cursor.semantic_parent
    while parent is not None and kind_of(parent) == Kind.LINKAGE_SPEC:
        parent = parent.semantic_parent
    return None if parent is None or kind_of(parent) == Kind.TRANSLATION_UNIT else parent


def is_local(cursor: Cursor) -> bool:
    """Whether it is declared inside a function."""
    scope = cursor.lexical_parent
    while scope is not None and kind_of(scope) != Kind.TRANSLATION_UNIT:
        if kind_of(scope) in (*FUNCTIONS, Kind.FUNCTION_TEMPLATE):
            return True
        scope = scope.lexical_parent
    return False


def qualified_name(cursor: Cursor) -> str:
    """Return its name with its namespaces and classes, and without any template's arguments."""
    scope = scope_of(cursor)
    outer = qualified_name(scope) if scope is not None else ""
    own = "" if kind_of(cursor) == Kind.NAMESPACE and not cursor.spelling.isidentifier() else cursor.spelling
    return "::".join(filter(None, [outer, own]))


def template_arguments(function: Cursor) -> list[str | None]:
    """Return an instantiation's arguments as they would be written, with None for one that cannot be."""
    arguments: list[str | None] = []
    for position in range(function.get_num_template_arguments()):
        kind = function.get_template_argument_kind(position)
        if kind == TemplateArgumentKind.TYPE:
            spelling = function.get_template_argument_type(position).get_canonical().spelling
            arguments.append(None if " at " in spelling or "(anonymous" in spelling else spelling)
        elif kind == TemplateArgumentKind.INTEGRAL:
            arguments.append(_integral_argument(function, position))
        else:
            arguments.append(None)
    return arguments


def _integral_argument(function: Cursor, position: int) -> str:
    """An enumerator's value needs a cast, and a truth reads better as one."""
    value = int(function.get_template_argument_value(position))
    template = library.template_of(function)
    kinds = (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER, Kind.TEMPLATE_TEMPLATE_PARAMETER)
    parameters = [child for child in children_of(template) if kind_of(child) in kinds] if template is not None else []
    type_ = parameters[position].type.get_canonical() if position < len(parameters) else None
    if type_ is not None and type_.kind == TypeKind.BOOL:
        return "true" if value else "false"
    return f"({type_.spelling}){value}" if type_ is not None and type_.kind == TypeKind.ENUM else str(value)


def types_of_instance(cursor: Cursor) -> tuple[str, ...]:
    """Return a key that two instantiations of one template share if only their numbers differ."""
    if kind_of(cursor) in RECORDS:
        own = [cursor.type.get_canonical().spelling]
    elif kind_of(cursor) in FUNCTIONS:
        own = [cursor.type.get_canonical().spelling]
        own += [cursor.mangled_name] if has_unknown_arguments(cursor) else map(str, template_arguments(cursor))
    else:
        return ()
    scope = scope_of(cursor)
    return (*(_NUMBER.sub("", text) for text in own), *(types_of_instance(scope) if scope is not None else ()))


def is_compilers_own(method: Cursor) -> bool:
    """Whether it is a constructor or an assignment that the compiler writes, which only copies or clears."""
    return kind_of(method) in METHODS and method.is_default_method()


def runs_code_by_itself(type_: library.ClangType) -> bool:
    """Whether it is a class of the author's whose objects may run code as they are made or as they end."""
    canonical = type_.get_canonical()
    while canonical.kind == TypeKind.CONSTANTARRAY:
        canonical = canonical.element_type
    is_authors = canonical.kind == TypeKind.RECORD and library.is_in_main_file(canonical.get_declaration())
    return is_authors and not canonical.is_pod()


def has_unknown_arguments(function: Cursor) -> bool:
    """Whether it instantiates a template whose arguments cannot be written. Clang tells none of a method's."""
    template = library.template_of(function)
    arguments = template_arguments(function)
    return template is not None and kind_of(template) == Kind.FUNCTION_TEMPLATE and (not arguments or None in arguments)


def refers_to_changeable(parameter_type: library.ClangType) -> bool:
    canonical = parameter_type.get_canonical()
    return bool(canonical.kind in REFERENCES and not canonical.get_pointee().is_const_qualified())
