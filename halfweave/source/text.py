"""A kernel's text with headers and macros expanded, and the way back to what its author wrote.

The weaver edits the expanded text, where every part of the syntax tree has a span of its own. When
the result is written out, each expansion that no edit cut into folds back to its macro or #include.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile
from typing import NamedTuple

BYTE_ORDER_MARK = "\xef\xbb\xbf"
_INDENT = re.compile(r"[ \t]*")
_NO_LINE_BREAK = re.compile(r"[^\r\n]")


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Spans:
    """Spans in order, so that a question about one place does not look at them all."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = sorted(spans)
        self._starts = [span.start for span in self._spans]
        self._ends = sorted(span.end for span in self._spans)
        self._furthest_ends = list(accumulate((span.end for span in self._spans), max))

    def any_holds(self, inner: Span) -> bool:
        before = bisect_right(self._starts, inner.start)
        return before > 0 and self._furthest_ends[before - 1] >= inner.end

    def within(self, outer: Span) -> list[Span]:
        starting_inside = self._spans[bisect_left(self._starts, outer.start) : bisect_right(self._starts, outer.end)]
        return [span for span in starting_inside if span.end <= outer.end]

    def count_around(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - bisect_right(self._ends, offset)


class NestedSpans:
    """Spans that lie apart or inside each other, as loops do."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._changes: list[tuple[int, Span | None]] = []  # from where on each is the innermost
        around: list[Span] = []

        def leave() -> None:
            end = around.pop().end
            self._changes.append((end, around[-1] if around else None))

        for span in sorted(spans, key=lambda span: (span.start, -span.end)):
            while around and around[-1].end <= span.start:
                leave()
            around.append(span)
            self._changes.append((span.start, span))
        while around:
            leave()

    def innermost(self, offset: int) -> Span | None:
        before = bisect_right(self._changes, offset, key=lambda change: change[0])
        return self._changes[before - 1][1] if before else None


# Output in the making: spans of the expanded text, and new text between them.
Rope = list[Span | str]


class Expansion(NamedTuple):
    """A part of the expanded text, and the macro's use or the #include that the author wrote there."""

    span: Span
    written: str


class Line(NamedTuple):
    """A line of one of the author's files, and where it starts in the expanded text."""

    start: int
    file: str
    number: int


def from_bytes(data: bytes) -> str:
    """Make one character of each byte: Clang's offsets then index the text, and any encoding survives."""
    return data.decode("latin-1")


def to_bytes(text: str) -> bytes:
    return text.encode("latin-1")


def would_merge(left: str, right: str) -> bool:
    """Whether two texts need a space between them to stay separate tokens."""
    pair = left[-1:] + right[:1]
    are_words = len(pair) == 2 and pair.replace("_", "a").isalnum()
    return are_words or pair in ("++", "--", "&&", "||", "/*", "//", "<<", ">>", "==")


def splice(span: Span, parts: Iterable[tuple[Span, Rope]]) -> Rope:
    """Return the text of `span`, with some of its parts replaced."""
    rope: Rope = []
    position = span.start
    for part, replacement in sorted(parts, key=lambda edit: edit[0]):
        rope.append(Span(position, part.start))
        rope += replacement
        position = part.end
    rope.append(Span(position, span.end))
    return rope


def splice_all(rope: Rope, parts: Sequence[tuple[Span, Rope]]) -> Rope:
    """Replace parts wherever the rope still has them."""
    parts = sorted(parts, key=lambda edit: edit[0])
    starts = [part.start for part, _ in parts]
    result: Rope = []
    for piece in _joined(rope):
        if isinstance(piece, str):
            result.append(piece)
        else:
            result += splice(piece, parts[bisect_left(starts, piece.start) : bisect_left(starts, piece.end)])
    return result


def _joined(rope: Rope) -> Rope:
    pieces: Rope = []
    for piece in rope:
        if isinstance(piece, Span):
            if piece.start == piece.end:
                continue
            last = pieces[-1] if pieces else None
            if isinstance(last, Span) and last.end == piece.start:
                pieces[-1] = Span(last.start, piece.end)
                continue
        pieces.append(piece)
    return pieces


@dataclass(frozen=True)
class Text:
    expanded: str
    macros: tuple[Expansion, ...]
    includes: tuple[Expansion, ...]
    lines: tuple[Line, ...]
    left_out: tuple[Span, ...] = ()  # what no kernel reaches, such as host code. It is neither analysed nor compiled.

    @property
    def whole(self) -> Span:
        return Span(0, len(self.expanded))

    @cached_property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.expanded else "\n"

    @cached_property
    def for_parser(self) -> str:
        """The text with spaces in place of what is left out, so that offsets and lines stay."""
        pieces, position = [], 0
        for span in self.left_out:
            pieces += [self.expanded[position : span.start], _NO_LINE_BREAK.sub(" ", self[span])]
            position = span.end
        return "".join([*pieces, self.expanded[position:]])

    def __getitem__(self, span: Span) -> str:
        return self.expanded[span.start : span.end]

    def line_at(self, offset: int) -> Line:
        return self.lines[bisect_right(self.lines, offset, key=lambda line: line.start) - 1]

    def place(self, offset: int) -> str:
        line = self.line_at(offset)
        return f"{line.file}:{line.number}"

    def line_break_at(self, offset: int) -> str:
        """Return what puts new text on a line of its own, indented like the line at `offset`."""
        indent = _INDENT.match(self.expanded, self.expanded.rfind("\n", 0, offset) + 1, offset)
        assert indent is not None
        return self.newline + indent[0]

    def render(self, rope: Rope, *, inline_headers: bool) -> str:
        """With `inline_headers` the text builds by itself, and only line breaks remain of what is left out."""
        if inline_headers and self.left_out:
            rope = splice_all(rope, [(span, [_NO_LINE_BREAK.sub("", self[span]) or " "]) for span in self.left_out])
        pieces = _joined(rope)
        spans = Spans(piece for piece in pieces if isinstance(piece, Span))
        # Only the headers before the first changed one stay as an #include. A later one might include that
        # one again, and `#pragma once` would not know that it has been seen.
        unchanged = () if inline_headers else tuple(takewhile(lambda each: spans.any_holds(each.span), self.includes))
        folds = self.macros
        if unchanged:
            folds = tuple(sorted(unchanged + self.macros, key=lambda fold: (fold.span.start, -fold.span.end)))
        output = [""]
        for piece in pieces:
            text = piece if isinstance(piece, str) else self._folded(piece, folds)
            if text:
                output.append(" " + text if would_merge(output[-1], text) else text)
        return "".join(output)

    def _folded(self, span: Span, folds: Sequence[Expansion]) -> str:
        output = []
        position = span.start
        for index in range(bisect_left(folds, span.start, key=lambda fold: fold.span.start), len(folds)):
            fold = folds[index]
            if fold.span.start >= span.end:
                break
            if fold.span.start >= position and fold.span.end <= span.end:
                output += [self.expanded[position : fold.span.start], fold.written]
                position = fold.span.end
        return "".join([*output, self.expanded[position : span.end]])

    def is_macro(self, span: Span) -> bool:
        index = bisect_left(self.macros, span.start, key=lambda macro: macro.span.start)
        return index < len(self.macros) and self.macros[index].span == span
