"""The syntax tree of one whole text."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from halfweave.source.text import Span
from halfweave.source.tokens import Tokens

from .nodes import Declared, Function


class Diagnostic(NamedTuple):
    message: str
    offset: int


class Lowering(Protocol):
    """What a parser supplies. Each part is asked for only when it is needed."""

    @property
    def tokens(self) -> Tokens: ...

    def declarations(self) -> Sequence[Declared]: ...


class SyntaxTree:
    """A text's declarations, its tokens, and the errors that it has."""

    def __init__(self, lowering: Lowering, errors: Sequence[Diagnostic]) -> None:
        self._lowering = lowering
        self.errors = errors

    @cached_property
    def tokens(self) -> Tokens:
        return self._lowering.tokens

    @cached_property
    def declarations(self) -> Sequence[Declared]:
        """Those at file scope, in the order of the text."""
        return self._lowering.declarations()

    @cached_property
    def functions(self) -> list[Function]:
        """The definitions and the prototypes at file scope."""
        return [declared for declared in self.declarations if isinstance(declared, Function)]

    @cached_property
    def _definitions(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions if function.is_definition}

    def function(self, name: str) -> Function | None:
        """Return the last definition of this name, or None for a built-in."""
        return self._definitions.get(name)

    def text(self, span: Span, changes: Mapping[Span, str]) -> str:
        """Return a span's text on one line, without comments and directives, and with some of its parts replaced."""
        return self.tokens.text(span, changes)

    def pragmas_before(self, offset: int) -> list[str]:
        """Return the pragmas between the token at this offset and the one before it."""
        tokens, pragmas = self.tokens, []
        for sign, *words in tokens.directives_within(tokens.before(offset).span.end, offset):
            if words and words[0].text == "pragma" and not tokens.is_skipped(sign.span):
                pragmas.append("#" + " ".join(word.text for word in words))
        return pragmas

    def next_token(self, offset: int) -> int:
        return self.tokens.code[self.tokens.index(offset)].span.start
