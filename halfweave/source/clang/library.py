"""Clang's C interface: the calls that its Python bindings lack, and quicker forms of those that are made most."""

import ctypes
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from clang import cindex

from halfweave.source.text import Span, to_bytes

Cursor = Any
Unit = Any
ClangType = Any
Kind = cindex.CursorKind

OWN_HEADERS = Path(cindex.__file__).parent / "native" / "resource" / "include"
FOLDER = "/halfweave"  # where the texts that are in no file appear to be

_INTEGER_RESULT, _FLOAT_RESULT, _STRING_RESULT = 1, 2, 4
_CONTINUE_VISIT, _RECURSE = 1, 2
_KEEP_GOING = 0x200  # after a header that is not found, which may be one that only host code needs
# CXUnaryOperatorKind, from 1 on. The first two are postfix.
_UNARY_OPERATORS = ("++", "--", "++", "--", "&", "*", "+", "-", "~", "!", "__real", "__imag", "__extension__")


def parse(path: str, arguments: Sequence[str], texts: Mapping[str, str]) -> Unit:
    """Parse `path`; `texts` stand in for the files of those names."""
    return cindex.Index.create().parse(
        path,
        list(arguments),
        [(name, to_bytes(text)) for name, text in texts.items()],
        cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD | _KEEP_GOING,
    )


def errors(unit: Unit) -> list[Any]:
    return [diagnostic for diagnostic in unit.diagnostics if diagnostic.severity >= cindex.Diagnostic.Error]


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = cindex.conf.lib[name]
    function.restype, function.argtypes = result, arguments
    return function


@cindex.cursor_visit_callback  # type: ignore[untyped-decorator]
def _collect(child: Cursor, _parent: Cursor, children: list[Cursor]) -> int:
    children.append(child)
    return _CONTINUE_VISIT


def children_of(cursor: Cursor) -> list[Cursor]:
    """The bindings' own method builds a new callback each time, and calls Clang again for each child."""
    children: list[Cursor] = []
    cindex.conf.lib.clang_visitChildren(cursor, _collect, children)
    for child in children:
        child._tu = cursor._tu
    return children


@cindex.cursor_visit_callback  # type: ignore[untyped-decorator]
def _collect_all(child: Cursor, _parent: Cursor, descendants: list[Cursor]) -> int:
    descendants.append(child)
    return _RECURSE


def descendants_of(cursor: Cursor) -> list[Cursor]:
    descendants: list[Cursor] = []
    cindex.conf.lib.clang_visitChildren(cursor, _collect_all, descendants)
    for descendant in descendants:
        descendant._tu = cursor._tu
    return descendants


def kind_of(cursor: Cursor) -> Any:
    """The bindings' `kind` first asks Clang whether the cursor is null."""
    return _kind(cursor._kind_id)


_kind = cache(Kind.from_id)
is_expression = cache(Kind.is_expression)
is_statement = cache(Kind.is_statement)
is_declaration = cache(Kind.is_declaration)
_is_preprocessing = cache(Kind.is_preprocessing)


def identity(declaration: Cursor) -> int:
    """Return a number that is the same for all cursors of one declaration."""
    return int(declaration.data[0])


def span_of(cursor: Cursor) -> Span:
    return span_of_range(cindex.conf.lib.clang_getCursorExtent(cursor))


def span_of_range(extent: Any) -> Span:
    return Span(offset_of(extent.start), offset_of(extent.end))


def offset_of(location: Any) -> int:
    """The bindings' `offset` also works out the file, line and column, which takes a fifth of a whole parse."""
    offset = ctypes.c_uint()
    cindex.conf.lib.clang_getInstantiationLocation(location, None, None, None, ctypes.byref(offset))
    return offset.value


def is_in_main_file(cursor: Cursor) -> bool:
    location = cindex.conf.lib.clang_getCursorLocation(cursor)
    if _function("clang_Location_isFromMainFile", ctypes.c_int, cindex.SourceLocation)(location):
        return True
    # A name that a macro produced is "in" no file, but its use is.
    if _is_preprocessing(kind_of(cursor)) or not location.file:
        return False
    return bool(location.file.name == cursor.translation_unit.spelling)


def top_level_of_main_file(unit: Unit) -> list[Cursor]:
    """Like `is_in_main_file` on each of the unit's children, but quicker, since CUDA's headers add thousands."""
    location_of = _function("clang_getCursorLocation", cindex.SourceLocation, cindex.Cursor)
    expand = _function("clang_getExpansionLocation", None, cindex.SourceLocation, *[ctypes.c_void_p] * 4)
    main_file = ctypes.cast(unit.get_file(unit.spelling).obj, ctypes.c_void_p).value
    file = ctypes.c_void_p()
    file_address = ctypes.addressof(file)
    own = []
    for cursor in children_of(unit.cursor):
        expand(location_of(cursor), file_address, None, None, None)
        if file.value == main_file:
            own.append(cursor)
    return own


def included_file(directive: Cursor) -> str | None:
    """Return None if it was not found, which the bindings' own method cannot say."""
    found = _function("clang_getIncludedFile", ctypes.c_void_p, cindex.Cursor)(directive)
    return str(directive.get_included_file().name) if found else None


def name_span_of(declaration: Cursor) -> Span:
    """Return where a function's name is written, also if that is an operator's."""
    arguments = (cindex.Cursor, ctypes.c_uint, ctypes.c_uint)
    return span_of_range(
        _function("clang_Cursor_getSpellingNameRange", cindex.SourceRange, *arguments)(declaration, 0, 0)
    )


def template_of(cursor: Cursor) -> Cursor | None:
    """Return the template, or the member of one, that this is an instantiation or a specialisation of."""
    found = _function("clang_getSpecializedCursorTemplate", cindex.Cursor, cindex.Cursor)(cursor)
    return cindex.Cursor.from_result(found, cursor)


def printed(cursor: Cursor) -> str:
    """Return a declaration as Clang understood it, free of macros, comments and places."""
    policy = cindex.PrintingPolicy.create(cursor)
    policy.set_property(cindex.PrintingPolicyProperty.AnonymousTagLocations, False)
    return str(cursor.pretty_printed(policy))


def unary_operator(cursor: Cursor) -> tuple[str, bool]:
    """Return the operator, and whether it comes after its operand."""
    number = _function("clang_getCursorUnaryOperatorKind", ctypes.c_int, cindex.Cursor)(cursor)
    return _UNARY_OPERATORS[number - 1], number <= 2


def evaluate(cursor: Cursor) -> int | float | bytes | None:
    """Return the value of a constant expression, or of a variable's constant initialiser."""
    result = _function("clang_Cursor_Evaluate", ctypes.c_void_p, cindex.Cursor)(cursor)
    if not result:
        return None

    def read(name: str, type_: Any) -> Any:
        return _function(f"clang_EvalResult_{name}", type_, ctypes.c_void_p)(result)

    kind = read("getKind", ctypes.c_int)
    value = None
    if kind == _INTEGER_RESULT:
        unsigned = read("isUnsignedInt", ctypes.c_uint)
        value = read("getAsUnsigned", ctypes.c_uint64) if unsigned else read("getAsLongLong", ctypes.c_int64)
    elif kind == _FLOAT_RESULT:
        value = read("getAsDouble", ctypes.c_double)
    elif kind == _STRING_RESULT:
        value = read("getAsStr", ctypes.c_char_p)
    read("dispose", None)
    return value


def initialiser_of(variable: Cursor) -> Cursor | None:
    found = _function("clang_Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)(variable)
    return cindex.Cursor.from_result(found, variable)


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


def skipped_spans(unit: Unit) -> list[Span]:
    """Return what the preprocessor dropped from the main file, each from its opening directive to its closing one."""
    pointer = ctypes.POINTER(_Ranges)
    found = _function("clang_getSkippedRanges", pointer, cindex.TranslationUnit, cindex.File)(
        unit, unit.get_file(unit.spelling)
    )
    spans = [span_of_range(extent) for extent in found.contents.ranges[: found.contents.count]]
    _function("clang_disposeSourceRangeList", None, pointer)(found)
    return sorted(spans)
