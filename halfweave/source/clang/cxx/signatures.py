"""Find the functions of C++ whose parameters cannot change their types."""

import re
from collections import defaultdict
from collections.abc import Iterable

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, kind_of
from halfweave.source.frontend import Frontend

from . import cursors
from .kernels import Roots

_FORMAT = re.compile(r"\b(?:hw\d*_)?(?:float|double|_*half|(?:__nv_)?bfloat16_?)(\d?)\b")
_QUALIFIER = re.compile(r"\b(const|volatile|__restrict)\b|[&\s]")


def overloaded_by_format(top_level: Iterable[Cursor]) -> frozenset[str]:
    """Return the names of the functions of which another format could make two overloads the same."""
    types: dict[tuple[str, tuple[str, ...]], set[tuple[str, ...]]] = defaultdict(set)
    pending = list(cursors.flattened(top_level))
    while pending:
        cursor = pending.pop()
        if kind_of(cursor) in (*cursors.RECORDS, *cursors.RECORD_TEMPLATES):
            pending += children_of(cursor)
        elif kind_of(cursor) in cursors.FUNCTIONS:
            own = _parameter_types(cursor)
            types[cursors.qualified_name(cursor), tuple(_FORMAT.sub(r"number\1", type_) for type_ in own)].add(own)
    return frozenset(name for (name, _), overloads in types.items() if len(overloads) > 1)


def specialised(top_level: Iterable[Cursor]) -> frozenset[str]:
    functions = (cursor for cursor in cursors.flattened(top_level) if kind_of(cursor) == Kind.FUNCTION_DECL)
    return frozenset(
        cursors.qualified_name(function)
        for function in functions
        if library.template_of(function) is not None and cursors.is_marked_for_device(function)
    )


def _parameter_types(function: Cursor) -> tuple[str, ...]:
    return tuple(_QUALIFIER.sub("", argument.type.get_canonical().spelling) for argument in function.get_arguments())


def why_fixed(function: Cursor, roots: Roots, frontend: Frontend) -> str | None:
    kind, template = kind_of(function), library.template_of(function)
    if cursors.qualified_name(function) in roots.overloaded or _overloads_builtin(function, frontend):
        return "its type chooses among overloads"
    if kind == Kind.CONVERSION_FUNCTION:
        return "it is the type that its struct converts to"
    if kind == Kind.CXX_METHOD and function.is_virtual_method():
        return "its function is virtual"
    if template is None:
        return None
    offsets = {library.offset_of(cursor.location) for cursor in (function, template, template.canonical)}
    if len(offsets) > 1 or cursors.qualified_name(function) in roots.specialised:
        return "it has to match another declaration of its template"
    is_called_by_name = kind != Kind.CONSTRUCTOR and function.spelling.isidentifier()
    if cursors.has_unknown_arguments(function) or (
        kind_of(template) == Kind.FUNCTION_TEMPLATE and not is_called_by_name
    ):
        return "its template's arguments are deduced from it"
    return None


def _overloads_builtin(function: Cursor, frontend: Frontend) -> bool:
    if kind_of(function) != Kind.FUNCTION_DECL:
        return False
    types = _parameter_types(function)
    if function.spelling.startswith("operator"):  # NVIDIA's headers have them all for pairs of 16-bit numbers
        return all(type_ in ("float2", "double2") for type_ in types)
    return not any(type_[-1:].isdigit() for type_ in types) and frontend.builtin(function.spelling).is_generic
