"""A variant's woven text, parsed again, with the way back to its author's lines."""

from bisect import bisect_right
from collections.abc import Iterable

from halfweave.source.program import CHANGED_BY_EXPANSION
from halfweave.source.text import BYTE_ORDER_MARK, Line, Span, Spans, would_merge
from halfweave.source.tree import Term
from halfweave.transforms.woven import Woven

from .access import CannotCheck

Edit = tuple[Span, str]

_CONDITIONALS = ("if", "ifdef", "ifndef", "elif", "else", "endif")


class WovenSource:
    """The author's macros are expanded in it, and the headers inlined."""

    def __init__(self, woven: Woven) -> None:
        program = woven.program
        if CHANGED_BY_EXPANSION in program.doubts:
            raise CannotCheck(CHANGED_BY_EXPANSION)
        self.frontend = program.frontend
        self._original = program.text
        self._pieces: list[tuple[int, Span]] = []  # where each stretch of the author's text starts in this one
        self._prelude_end = len(woven.prelude)
        self.text = self._joined(woven)
        self.tree = program.parse_woven(self.text)
        for error in self.tree.errors:
            if not self.frontend.is_harmless_error(error.message):
                raise self.refusal(error.offset, f"Clang cannot parse the rewritten source: {error.message}")
        self.tokens = self.tree.tokens
        self._macro_ends = {use.start: use.end for use in self.tokens.macro_uses}
        self._blank_directives()

    def edited(self, span: Span, edits: Iterable[Edit] = ()) -> str:
        """An edit that starts inside an earlier one is left out."""
        pieces, position = [], span.start
        for part, text in sorted(edits, key=lambda edit: edit[0]):
            if part.start >= position:
                pieces += [self.text[position : part.start], text]
                position = part.end
        return "".join([*pieces, self.text[position : span.end]])

    def rewritten(self, term: Term, *parts: tuple[Term, str]) -> str:
        return self.edited(term.span, [(part.span, text) for part, text in parts])

    def is_in_macro(self, span: Span) -> bool:
        """Whether it is in a use of one that is not expanded here."""
        return span.end <= self._macro_ends.get(span.start, -1)

    def is_authors(self, offset: int) -> bool:
        return offset >= self._prelude_end

    def line(self, offset: int) -> Line:
        """Text that weaving added is on the line of what comes before it."""
        before = bisect_right(self._pieces, offset, key=lambda piece: piece[0])
        start, span = self._pieces[max(before - 1, 0)]
        return self._original.line_at(min(span.start + max(offset - start, 0), span.end))

    def refusal(self, offset: int, cause: str) -> CannotCheck:
        line = self.line(offset)
        return CannotCheck(f"{line.file}:{line.number}: {cause}")

    def _joined(self, woven: Woven) -> str:
        texts, length, last_end = [woven.prelude], len(woven.prelude), -1
        for piece in woven.rope:
            text = piece if isinstance(piece, str) else self._original[piece]
            if not text:
                continue
            continues = isinstance(piece, Span) and piece.start == last_end
            if not continues and would_merge(texts[-1], text):
                texts.append(" ")
                length += 1
            last_end = -1
            if isinstance(piece, Span):
                self._pieces.append((length, piece))
                last_end = piece.end
                if piece.start == 0 and text.startswith(BYTE_ORDER_MARK):
                    text = " " * len(BYTE_ORDER_MARK) + text.removeprefix(BYTE_ORDER_MARK)
            texts.append(text)
            length += len(text)
        return "".join(texts)

    def _blank_directives(self) -> None:
        """Conditionals could not be copied with an expression, and unrolling would only slow the build."""
        functions = Spans(function.span for function in self.tree.functions)
        needless = list(self.tokens.skipped)
        for directive in self.tokens.directives:
            span = Span(directive[0].span.start, directive[-1].span.end)
            keyword, *words = [token.text for token in directive[1:]] or [""]
            is_hint = keyword == "pragma" and not self.frontend.affects_arithmetic(words)
            if keyword in _CONDITIONALS or (is_hint and functions.any_holds(span)):
                needless.append(span)
        characters = list(self.text)
        for span in needless:
            if self.is_authors(span.start):
                characters[span.start : span.end] = " " * (span.end - span.start)
        self.text = "".join(characters)
