"""Decide which tokens and directives of a CUDA source its kernels can do without."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from halfweave.source.frontend import Frontend
from halfweave.source.text import Span, Spans, Text
from halfweave.source.tokens import Token, Tokens

from . import library
from .cxx.reach import Parts
from .library import Cursor, Kind, kind_of
from .parser import Parsed

_LASTING_PRAGMAS = ("pack", "push_macro", "pop_macro")
_TESTS = ("if", "ifdef", "ifndef", "elif")


def left_out(
    text: Text, parsed: Parsed, parts: Parts, kernels: Sequence[Cursor], expressions: str, frontend: Frontend
) -> tuple[Span, ...]:
    tokens = parsed.tokens
    # A kernel's name can have macros, types and constants in it too.
    in_expressions = parts.with_macros(re.findall(r"\w+", expressions))
    kept, holes = parts.needed_by([*kernels, *parts.types_and_constants(in_expressions)])
    names = parts.names_in(kept) | in_expressions
    usings = [(using, span) for using, span in parts.usings() if _is_relied_on(using, names, frontend)]
    usings = [
        (using, span)
        for using, span in usings
        if not any(span.start <= error.offset < span.end for error in parsed.errors)
    ]
    names |= {cursor.spelling for using, _ in usings for cursor in library.descendants_of(using)}
    kept_spans, hole_spans = Spans([*kept, *parts.with_scopes([span for _, span in usings])]), Spans(holes)
    includes = {
        library.span_of(include).start
        for include in parsed.includes
        if library.included_file(include) and frontend.is_needed(include.spelling, names)
    }
    idle_headers = Spans(
        header.span for header in text.includes if _is_idle(header.span, kept_spans, names, tokens, parts)
    )

    def keeps(span: Span) -> bool:
        return kept_spans.any_holds(span) and not hole_spans.any_holds(span)

    def keeps_directive(line: Sequence[Token]) -> bool:
        sign, keyword = line[0].span, _keyword(line)
        if keyword == "include":
            return sign.start in includes
        if keyword == "error":
            return tokens.is_skipped(sign) and not idle_headers.any_holds(sign)
        if keyword == "pragma":
            return keeps(sign) or any(token.text in _LASTING_PRAGMAS for token in line[2:3])
        return not idle_headers.any_holds(sign)

    pieces = [(token.span, keeps(token.span)) for token in tokens.code]
    pieces += [(Span(line[0].span.start, line[-1].span.end), keeps_directive(line)) for line in tokens.directives]
    return tuple(_runs_left_out(sorted(pieces)))


def _keyword(directive: Sequence[Token]) -> str:
    return directive[1].text if len(directive) > 1 else ""


def _is_relied_on(using: Cursor, names: set[str], frontend: Frontend) -> bool:
    """Whether the kept code may need an alias of a namespace, or a `using` line."""
    if kind_of(using) != Kind.USING_DIRECTIVE:
        return using.spelling in names
    namespace = library.children_of(using)[-1].referenced
    if not library.is_in_main_file(namespace):
        return frontend.is_needed(namespace.spelling, names)
    return namespace.spelling in names  # its opening is kept only if something in it is


def _is_idle(header: Span, kept: Spans, names: set[str], tokens: Tokens, parts: Parts) -> bool:
    """Whether one of the author's headers has neither code nor macros that the rest depends on."""
    if kept.within(header) or "##" in names:  # pasting can make any name
        return False
    inside = tokens.directives_within(*header)
    macros = {line[2].text for line in inside if _keyword(line) in ("define", "undef") and len(line) > 2}
    tests = [line for line in tokens.directives if _keyword(line) in _TESTS and not header.holds(line[0].span)]
    tested = parts.with_macros(token.text for line in tests for token in line[2:])
    return macros.isdisjoint(names | tested)


def _runs_left_out(pieces: Sequence[tuple[Span, bool]]) -> Iterator[Span]:
    """Each run takes the comments before it along, but for those at the top of the file."""
    position = None
    for is_kept, run in groupby(pieces, key=lambda piece: piece[1]):
        spans = [span for span, _ in run]
        if not is_kept:
            yield Span(spans[0].start if position is None else position, spans[-1].end)
        position = spans[-1].end
