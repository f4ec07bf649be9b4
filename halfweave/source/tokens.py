"""A text's tokens, and the questions about them that a syntax tree cannot answer."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .text import Span, Spans

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    text: str
    span: Span
    is_name: bool


class Tokens:
    """A file's tokens, without comments. Directives are kept apart from the code."""

    def __init__(self, lines: Iterable[list[Token]], skipped: Sequence[Span], macro_uses: Iterable[Span]) -> None:
        """`lines` are logical ones. `skipped` is what the preprocessor dropped, whose tokens are here too."""
        self.code: list[Token] = []
        self.directives: list[list[Token]] = []
        for line in lines:
            if line[0].text == "#":
                self.directives.append(line)
            else:
                self.code += line
        self.skipped = skipped
        self._skipped = Spans(skipped)
        self._starts = [token.span.start for token in self.code]
        self._depths = _parenthesis_depths(self.code)
        self.macro_uses: dict[Span, str] = {}  # the macro's name for each use in the code
        for use in macro_uses:
            token = self.at(use.start)
            if token and token.span.start == use.start:
                self.macro_uses[use] = token.text

    @cached_property
    def active_directives(self) -> list[list[Token]]:
        return [line for line in self.directives if not self.is_skipped(line[0].span)]

    def is_skipped(self, span: Span) -> bool:
        return self._skipped.any_holds(span)

    def directives_within(self, start: int, end: int) -> list[list[Token]]:
        first = bisect_left(self.directives, start, key=_start_of_line)
        last = bisect_left(self.directives, end, key=_start_of_line)
        return self.directives[first:last]

    def index(self, offset: int) -> int:
        """Return the position in `code` of the first token that starts at or after `offset`."""
        return bisect_left(self._starts, offset)

    def at(self, offset: int) -> Token | None:
        """Return the first token that starts at or after `offset`."""
        index = self.index(offset)
        return self.code[index] if index < len(self.code) else None

    def before(self, offset: int) -> Token:
        """Return the last token that starts before `offset`."""
        return self.code[self.index(offset) - 1]

    def within(self, start: int, end: int) -> list[Token]:
        return self.code[self.index(start) : self.index(end)]

    def find(self, texts: tuple[str, ...], offset: int) -> Token | None:
        """Return the first of `texts` from `offset` on that is not inside brackets opened since."""
        depth = 0
        for index in range(self.index(offset), len(self.code)):
            token = self.code[index]
            if depth == 0 and token.text in texts:
                return token
            if token.text in _OPENING:
                depth += 1
            elif token.text in _CLOSING:
                depth -= 1
        return None

    def text(self, span: Span, changes: Mapping[Span, str]) -> str:
        """Return a span's active code on one line, with some of its parts replaced."""
        change_at = {part.start: (part, text) for part, text in changes.items()}
        words, position = [], span.start
        for token in self.within(*span):
            if token.span.start >= position and not self.is_skipped(token.span):
                part, text = change_at.get(token.span.start, (token.span, token.text))
                words.append(f" {text}" if part.start > position else text)
                position = part.end
        return "".join(words)

    def closed(self, span: Span) -> Span:
        """Extend a span over the parentheses that it leaves open.

        Clang ends `(float4)(x)` before its last parenthesis, and so all that ends with such a cast.
        """
        depth, last = self._depths[self.index(span.start)], self.index(span.end)
        while self._depths[last] > depth and last < len(self.code) and self.code[last].text == ")":
            span = Span(span.start, self.code[last].span.end)
            last += 1
        return span


def _start_of_line(line: Sequence[Token]) -> int:
    return line[0].span.start


def _parenthesis_depths(tokens: Iterable[Token]) -> list[int]:
    """Return the depth before each token, and that after the last."""
    depth, depths = 0, [0]
    for token in tokens:
        if token.text == "(":
            depth += 1
        elif token.text == ")":
            depth -= 1
        depths.append(depth)
    return depths
