"""A variant's woven text, parsed again, with the way back to its author's lines."""

from bisect import bisect_right
from collections.abc import Iterable

from halfweave.source import libclang
from halfweave.source.libclang import Cursor, Kind
from halfweave.source.macros import uses_in_code
from halfweave.source.parse import parse_again
from halfweave.source.text import BYTE_ORDER_MARK, Line, Span, Spans, would_merge
from halfweave.transforms.weaving import Woven

from .access import CannotCheck

Edit = tuple[Span, str]

_CONDITIONALS = ("if", "ifdef", "ifndef", "elif", "else", "endif")
_ARITHMETIC_PRAGMAS = (["OPENCL"], ["STDC"], ["clang", "fp"])
# Clang is given `as_float` and its kin as functions, so it does not take them for constants. Drivers do.
_HARMLESS_ERROR = "not a compile-time constant"


class Source:
    """The author's macros are expanded in it, and the headers inlined."""

    def __init__(self, woven: Woven) -> None:
        self._original = woven.program.text
        self._pieces: list[tuple[int, Span]] = []  # where each stretch of the author's text starts in this one
        self._prelude_end = len(woven.prelude)
        self.text = self._joined(woven)
        for doubt in woven.program.doubts:
            if "a macro here" in doubt:  # its expansion would mean something else
                raise CannotCheck(doubt)
        parsed = parse_again(woven.program, self.text)
        for error in libclang.errors(parsed.unit):
            if _HARMLESS_ERROR not in error.spelling:
                raise self.refusal(error.location.offset, f"Clang does not take the woven text: {error.spelling}")
        self.tokens = parsed.tokens
        self.declarations = parsed.declarations
        self.functions = [cursor for cursor in parsed.declarations if cursor.kind == Kind.FUNCTION_DECL]
        self._macro_ends = {span.start: span.end for _, span in uses_in_code(parsed.cursors, parsed.tokens)}
        self._blank_directives()

    def span(self, cursor: Cursor) -> Span:
        return self.tokens.span_of(cursor)

    def edited(self, span: Span, edits: Iterable[Edit] = ()) -> str:
        pieces, position = [], span.start
        for part, text in sorted(edits, key=lambda edit: edit[0]):
            if part.start >= position:
                pieces += [self.text[position : part.start], text]
                position = part.end
        return "".join([*pieces, self.text[position : span.end]])

    def rewritten(self, cursor: Cursor, *parts: tuple[Cursor, str]) -> str:
        return self.edited(self.span(cursor), [(self.span(part), text) for part, text in parts])

    def operator(self, cursor: Cursor) -> str:
        """Empty for anything that has none."""
        if cursor.kind in (Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR):
            return str(cursor.spelling)
        if cursor.kind != Kind.UNARY_OPERATOR:
            return ""
        span, operand = self.span(cursor), self.span(next(cursor.get_children()))
        token = self.tokens.at(span.start if span.start < operand.start else operand.end)
        return token.text if token else ""

    def is_in_macro(self, span: Span) -> bool:
        """In a use of one that is not expanded here."""
        return span.end <= self._macro_ends.get(span.start, -1)

    def is_authors(self, offset: int) -> bool:
        return offset >= self._prelude_end

    def line(self, offset: int) -> Line:
        """Text that weaving added is on the line of what comes before it."""
        start, span = self._pieces[max(bisect_right(self._pieces, offset, key=lambda piece: piece[0]) - 1, 0)]
        return self._original.line_at(min(span.start + max(offset - start, 0), span.end))

    def refusal(self, offset: int, cause: str) -> CannotCheck:
        line = self.line(offset)
        return CannotCheck(f"{line.file}:{line.number}: {cause}")

    def _joined(self, woven: Woven) -> str:
        texts, length, last_end = [woven.prelude], len(woven.prelude), -1
        for piece in woven.rope:
            if not (text := piece if isinstance(piece, str) else self._original[piece]):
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
        functions = Spans(self.span(cursor) for cursor in self.functions)
        needless = list(self.tokens.skipped)
        for directive in self.tokens.directives:
            span = Span(directive[0].span.start, directive[-1].span.end)
            keyword, *words = [token.text for token in directive[1:]] or [""]
            is_hint = keyword == "pragma" and not any(words[: len(start)] == start for start in _ARITHMETIC_PRAGMAS)
            if keyword in _CONDITIONALS or (is_hint and functions.any_holds(span)):
                needless.append(span)
        characters = list(self.text)
        for span in needless:
            if self.is_authors(span.start):
                characters[span.start : span.end] = " " * (span.end - span.start)
        self.text = "".join(characters)
