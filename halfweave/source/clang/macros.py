"""Expand the kernel's own macros, using Clang's preprocessor, and remember where each use was.

Inside a macro, Clang gives every part of the tree the span of the whole use. So each use is put
through the `#` operator in a small file that has only the kernel's definitions, and the string that
comes out replaces it. The language's own macros are not defined there, and stay as they are written.
"""

from bisect import bisect_right

from halfweave.source.options import Options
from halfweave.source.text import Expansion, Span, Text, from_bytes, would_merge
from halfweave.source.tokens import Tokens

from . import library
from .library import FOLDER, Kind
from .parser import Parsed

_PROBE = f"{FOLDER}/macros.c"
_PROBE_START = """
#undef __LINE__
#undef __FILE__
#undef __COUNTER__
#define HALFWEAVE_QUOTE(...) #__VA_ARGS__
#define HALFWEAVE_EXPAND(...) HALFWEAVE_QUOTE(__VA_ARGS__)
"""


def defined_names(parsed: Parsed, options: Options) -> set[str]:
    return {definition.spelling for definition in parsed.macro_definitions} | options.defined_names


def expand(text: Text, parsed: Parsed, options: Options) -> Text:
    """Return the text itself if it uses none of its own macros."""
    names, tokens = defined_names(parsed, options), parsed.tokens
    uses = _outermost([use for use, name in tokens.macro_uses.items() if name in names])
    if not uses:
        return text
    definitions = {}
    for definition in parsed.macro_definitions:
        span = library.span_of(definition)
        definitions[span] = f"#undef {definition.spelling}\n#define {text[span]}"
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
    unit = library.parse(_PROBE, ["-x", "c", "-undef", "-w", *options.define_words], {_PROBE: probe})
    expansions = {}
    for cursor in library.children_of(unit.cursor):
        if library.kind_of(cursor) == Kind.VAR_DECL and cursor.spelling.startswith("halfweave_"):
            value = library.evaluate(cursor)
            if isinstance(value, bytes):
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
        tuple(Span(moved(span.start), moved(span.end)) for span in text.left_out),
    )
