"""Expand the kernel's own macros, using Clang's preprocessor, and remember where each use was.

Inside a macro, Clang gives every part of the tree the span of the whole use. So each use is put
through the `#` operator in a small file that has only the kernel's definitions, and the string that
comes out replaces it. OpenCL's own macros are not defined there, and stay as they are written.
"""

from bisect import bisect_right
from collections.abc import Sequence

from . import libclang
from .libclang import Cursor, Kind, Tokens
from .options import Options
from .text import Expansion, Span, Text, from_bytes, would_merge

_PROBE = "/halfweave/macros.c"
_PROBE_START = """
#undef __LINE__
#undef __FILE__
#undef __COUNTER__
#define HALFWEAVE_QUOTE(...) #__VA_ARGS__
#define HALFWEAVE_EXPAND(...) HALFWEAVE_QUOTE(__VA_ARGS__)
"""


def defined_names(cursors: Sequence[Cursor], options: Options) -> set[str]:
    written = {cursor.spelling for cursor in cursors if cursor.kind == Kind.MACRO_DEFINITION}
    return written | {name.partition("(")[0] for name, _ in options.defines}


def uses_in_code(cursors: Sequence[Cursor], tokens: Tokens) -> list[tuple[str, Span]]:
    """The uses of macros, without those in directives."""
    uses = []
    for cursor in cursors:
        if cursor.kind == Kind.MACRO_INSTANTIATION:
            span = libclang.span_of(cursor)
            if (token := tokens.at(span.start)) and token.span.start == span.start:
                uses.append((token.text, span))
    return uses


def expand(text: Text, cursors: Sequence[Cursor], tokens: Tokens, options: Options) -> Text:
    names = defined_names(cursors, options)
    uses = _outermost([span for name, span in uses_in_code(cursors, tokens) if name in names])
    if not uses:
        return text
    definitions = {
        libclang.span_of(cursor): f"#undef {cursor.spelling}\n#define {text[libclang.span_of(cursor)]}"
        for cursor in cursors
        if cursor.kind == Kind.MACRO_DEFINITION
    }
    for sign, *words in tokens.active_directives:
        if len(words) > 1 and words[0].text == "undef":
            definitions[sign.span] = f"#undef {words[1].text}"
    expansions = _expansions(text, definitions, uses, options)
    # `#define LOAD LOAD_ROW` makes `LOAD(x)` one use, which Clang records without its arguments.
    whole_uses = [_with_arguments(use, tokens) if expansions.get(use) in names else use for use in uses]
    if whole_uses != uses:
        expansions = _expansions(text, definitions, _outermost(whole_uses), options)
    return _replace(text, expansions)


def _outermost(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def _with_arguments(use: Span, tokens: Tokens) -> Span:
    opening = tokens.at(use.end)
    closing = tokens.find((")",), opening.span.end) if opening and opening.text == "(" else None
    return Span(use.start, closing.span.end) if closing else use


def _expansions(text: Text, definitions: dict[Span, str], uses: list[Span], options: Options) -> dict[Span, str]:
    lines = definitions | {
        use: f"char *halfweave_{index} = HALFWEAVE_EXPAND({text[use]});" for index, use in enumerate(uses)
    }
    probe = _PROBE_START + "\n".join(lines[span] for span in sorted(lines)) + "\n"
    unit = libclang.parse(_PROBE, ["-x", "c", "-undef", "-w", *options.define_words], {_PROBE: probe})
    expansions = {}
    for cursor in unit.cursor.get_children():
        is_probe = cursor.kind == Kind.VAR_DECL and cursor.spelling.startswith("halfweave_")
        if is_probe and isinstance(value := libclang.evaluate(cursor), bytes):
            expansions[uses[int(cursor.spelling.removeprefix("halfweave_"))]] = from_bytes(value)
    return expansions


def _replace(text: Text, expansions: dict[Span, str]) -> Text:
    pieces = [""]
    macros: list[Expansion] = []
    uses = sorted(expansions)
    position = length = 0
    for use in uses:
        if before := text.expanded[position : use.start]:
            pieces.append(before)
        expansion = expansions[use] or " "
        if would_merge(pieces[-1], expansion):
            expansion = " " + expansion
        if would_merge(expansion, text.expanded[use.end : use.end + 1]):
            expansion += " "
        start = length + len(before)
        position, length = use.end, start + len(expansion)
        pieces.append(expansion)
        macros.append(Expansion(Span(start, length), text[use]))

    def moved(offset: int) -> int:
        index = bisect_right(uses, offset - 1, key=lambda use: use.start) - 1
        return offset if index < 0 else macros[index].span.end + max(offset - uses[index].end, 0)

    return Text(
        "".join(pieces) + text.expanded[position:],
        tuple(macros),
        tuple(Expansion(Span(moved(span.start), moved(span.end)), written) for span, written in text.includes),
        tuple(line._replace(start=moved(line.start)) for line in text.lines),
    )
