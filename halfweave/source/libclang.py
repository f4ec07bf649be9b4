"""Clang, set up for OpenCL C, with the few calls that its Python bindings lack."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from clang import cindex

from .text import Span, Spans, to_bytes

Cursor = Any
Unit = Any
Kind = cindex.CursorKind

OWN_HEADERS = Path(cindex.__file__).parent / "native" / "resource" / "include"

# Drivers built on older compilers accept these with a warning, so real kernels have them.
_TOLERATED = ("incompatible-pointer-types", "int-conversion", "implicit-int")
OPENCL = (
    *("-x", "cl", "-target", "spir64", "-cl-std=CL1.2", "-nostdinc", "-isystem", str(OWN_HEADERS)),
    *("-Xclang", "-finclude-default-header", "-Xclang", "-fdeclare-opencl-builtins"),
    *(f"-Wno-{warning}" for warning in _TOLERATED),
)

_INTEGER_RESULT, _FLOAT_RESULT, _STRING_RESULT = 1, 2, 4


def parse(path: str, arguments: Sequence[str], texts: Mapping[str, str]) -> Unit:
    """Parse `path`; `texts` stand in for the files of those names."""
    return cindex.Index.create().parse(
        path,
        list(arguments),
        [(name, to_bytes(text)) for name, text in texts.items()],
        cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )


def errors(unit: Unit) -> list[Any]:
    return [found for found in unit.diagnostics if found.severity >= cindex.Diagnostic.Error]


def included_file(directive: Cursor) -> str | None:
    """None if it was not found, which the bindings' own method cannot say."""
    found = _function("clang_getIncludedFile", ctypes.c_void_p, cindex.Cursor)(directive)
    return str(directive.get_included_file().name) if found else None


def span_of(cursor: Cursor) -> Span:
    extent = cursor.extent
    return Span(_offset(extent.start), _offset(extent.end))


def _offset(location: cindex.SourceLocation) -> int:
    """The bindings' `offset` also works out the file, line and column, which takes a fifth of a whole parse."""
    offset = ctypes.c_uint()
    cindex.conf.lib.clang_getInstantiationLocation(location, None, None, None, ctypes.byref(offset))
    return offset.value


def walk(cursor: Cursor) -> Iterator[Cursor]:
    """It and all inside it, in order. The bindings' own walk hands each cursor up through every level above it."""
    pending = [cursor]
    while pending:
        yield (cursor := pending.pop())
        pending += reversed(list(cursor.get_children()))


def own_cursors(unit: Unit) -> list[Cursor]:
    """The top-level cursors of the main file."""
    in_main_file = _function("clang_Location_isFromMainFile", ctypes.c_int, cindex.SourceLocation)
    cursors = []
    for cursor in unit.cursor.get_children():
        location = cursor.location
        # A name that a macro produced is "in" no file, but its use is.
        expanded = not cursor.kind.is_preprocessing() and location.file
        if in_main_file(location) or (expanded and location.file.name == unit.spelling):
            cursors.append(cursor)
    return cursors


def printed(cursor: Cursor) -> str:
    """A declaration as Clang understood it, free of macros, comments and places."""
    policy = cindex.PrintingPolicy.create(cursor)
    policy.set_property(cindex.PrintingPolicyProperty.AnonymousTagLocations, False)
    return str(cursor.pretty_printed(policy))


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = cindex.conf.lib[name]
    function.restype, function.argtypes = result, arguments
    return function


def evaluate(cursor: Cursor) -> int | float | bytes | None:
    """The value of a constant expression, or of a variable's constant initialiser."""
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
    """What the preprocessor dropped from the main file, each from its opening directive to its closing one."""
    pointer = ctypes.POINTER(_Ranges)
    found = _function("clang_getSkippedRanges", pointer, cindex.TranslationUnit, cindex.File)(
        unit, unit.get_file(unit.spelling)
    )
    spans = [Span(_offset(one.start), _offset(one.end)) for one in found.contents.ranges[: found.contents.count]]
    _function("clang_disposeSourceRangeList", None, pointer)(found)
    return sorted(spans)


class Token(NamedTuple):
    text: str
    span: Span
    is_name: bool


class Tokens:
    """A file's tokens as Clang's lexer cuts them, without comments. Directives are kept apart."""

    def __init__(self, unit: Unit, text: str) -> None:
        self.code: list[Token] = []
        self.directives: list[list[Token]] = []
        for line in self._logical_lines(unit, text):
            if line[0].text == "#":
                self.directives.append(line)
            else:
                self.code += line
        self.skipped = skipped_spans(unit)
        self._skipped = Spans(self.skipped)
        self._starts = [token.span.start for token in self.code]
        self._depths = [0, *accumulate((token.text == "(") - (token.text == ")") for token in self.code)]

    @staticmethod
    def _logical_lines(unit: Unit, text: str) -> Iterator[list[Token]]:
        line: list[Token] = []
        position = 0
        for token in unit.get_tokens(extent=unit.get_extent(unit.spelling, (0, len(text)))):
            span = span_of(token)
            gap = text[position : span.start].replace("\r\n", "\n").replace("\\\n", "")
            position = span.end
            if line and ("\n" in gap or "\r" in gap):
                yield line
                line = []
            kind = token.kind
            if kind != cindex.TokenKind.COMMENT:
                spelling = text[span.start : span.end].lstrip("\\\r\n")
                line.append(Token(spelling, span, kind == cindex.TokenKind.IDENTIFIER))
        if line:
            yield line

    @cached_property
    def active_directives(self) -> list[list[Token]]:
        return [line for line in self.directives if not self.is_skipped(line[0].span)]

    def is_skipped(self, span: Span) -> bool:
        return self._skipped.any_holds(span)

    def directives_within(self, start: int, end: int) -> list[list[Token]]:
        first, last = (bisect_left(self.directives, at, key=lambda line: line[0].span.start) for at in (start, end))
        return self.directives[first:last]

    def index(self, offset: int) -> int:
        return bisect_left(self._starts, offset)

    def span_of(self, cursor: Cursor) -> Span:
        """Clang ends `(float4)(x)` before its last parenthesis, and so all that ends with such a cast."""
        span = span_of(cursor)
        depth, last = self._depths[self.index(span.start)], self.index(span.end)
        while self._depths[last] > depth and last < len(self.code) and self.code[last].text == ")":
            span = Span(span.start, self.code[last].span.end)
            last += 1
        return span

    def within(self, start: int, end: int) -> list[Token]:
        return self.code[self.index(start) : self.index(end)]

    def at(self, offset: int) -> Token | None:
        """The first token that starts at or after `offset`."""
        index = self.index(offset)
        return self.code[index] if index < len(self.code) else None

    def find(self, texts: tuple[str, ...], offset: int) -> Token | None:
        """The first of `texts` from `offset` on that is not inside brackets opened since."""
        depth = 0
        for index in range(self.index(offset), len(self.code)):
            token = self.code[index]
            if depth == 0 and token.text in texts:
                return token
            depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        return None
