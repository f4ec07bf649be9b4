"""C's macro replacement, with a limit on all the text that it makes along the way."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .lexer import LogicalLine, is_token

MAX_EXPANSION_BYTES = 4 * 2**20


class TooLarge(Exception):
    """Its argument is the macro whose use went over the limit."""


class Macro(NamedTuple):
    body: Sequence[str]
    parameters: Sequence[str] | None = None
    is_variadic: bool = False

    @classmethod
    def defined_by(cls, line: LogicalLine) -> "Macro":
        rest = line.tokens[3:]
        if not (line.has_parameters and ")" in rest):
            return cls(rest)
        written, body = rest[1 : rest.index(")")], rest[rest.index(")") + 1 :]
        parameters = [token for token in written if token not in (",", "...")]
        if written == ["..."] or written[-2:] == [",", "..."]:
            parameters.append("__VA_ARGS__")
        return cls(body, parameters, "..." in written)


class _Painted(str):
    """A macro's name that was met inside its own expansion, and is never replaced."""


class _End(str):
    """The end of the expansion of the macro of this name."""


class _Input:
    """Tokens, with the expansions that are still to be read in front of them."""

    def __init__(self, tokens: Iterable[str], expanding: set[str]) -> None:
        self.ahead: list[str] = []  # the next one last
        self._rest = iter(tokens)
        self._expanding = expanding

    def __iter__(self) -> "_Input":
        return self

    def __next__(self) -> str:
        while self.ahead:
            token = self.ahead.pop()
            if type(token) is _End:
                self._expanding.discard(token)
            else:
                return _Painted(token) if token in self._expanding else token
        return next(self._rest)


class Expander:
    def __init__(self, macros: Mapping[str, Macro]) -> None:
        self._macros = macros
        self._room = MAX_EXPANSION_BYTES
        self._expanding: set[str] = set()
        self._outermost = ""

    def expanded(self, tokens: Iterable[str], is_defined: Callable[[str], bool] | None = None) -> Iterator[str]:
        """With `is_defined`, the tokens are a condition."""
        return self._expanded(tokens, is_defined, is_argument=False)

    def _expanded(
        self, tokens: Iterable[str], is_defined: Callable[[str], bool] | None, *, is_argument: bool
    ) -> Iterator[str]:
        source = _Input(tokens, self._expanding)
        for token in source:
            if is_defined and token == "defined":
                name = next(source, "")
                if name == "(":
                    name = next(source, "")
                    next(source, "")
                yield "1" if is_defined(name) else "0"
            elif (macro := self._macros.get(token)) is None or type(token) is _Painted:
                yield token
            elif token in self._expanding:
                yield _Painted(token)
            else:
                if not (source.ahead or is_argument):
                    self._outermost = token
                arguments = _arguments(macro, source)
                if arguments is None:
                    yield token
                    continue
                replacement = self._replacement(macro, arguments)
                self._expanding.add(token)
                source.ahead += [_End(token), *reversed(replacement)]

    def _replacement(self, macro: Macro, arguments: Mapping[str, list[str]]) -> Sequence[str]:
        body = macro.body
        if not arguments and "##" not in body:
            return self._counted(body)
        expanded: dict[str, list[str]] = {}
        result: list[str] = []
        last: Sequence[str] = ()
        for before, token, after in zip(["", *body], body, [*body[1:], ""], strict=False):
            if token == "##" or (token == "#" and after in arguments):
                continue
            piece: Sequence[str]
            if token not in arguments:
                piece = [token]
            elif before == "#":
                piece = ['"' + " ".join(arguments[token]).replace("\\", "\\\\").replace('"', '\\"') + '"']
            elif "##" in (before, after):
                piece = arguments[token]
            else:
                if token not in expanded:
                    expanded[token] = list(self._expanded(self._counted(arguments[token]), None, is_argument=True))
                piece = expanded[token]
            self._counted(piece)
            if before == "##" and last and piece and is_token(result[-1] + piece[0]):
                result[-1:] = [result[-1] + piece[0], *piece[1:]]
            else:
                result += piece
            if piece or before != "##":
                last = piece
        return result

    def _counted(self, tokens: Sequence[str]) -> Sequence[str]:
        """Count tokens towards the limit, with a space after each, and one byte for none."""
        self._room -= sum(map(len, tokens)) + max(len(tokens), 1)
        if self._room < 0:
            raise TooLarge(self._outermost)
        return tokens


def _arguments(macro: Macro, source: _Input) -> dict[str, list[str]] | None:
    """Return the arguments by parameter, or None if the name is no use of the macro."""
    if macro.parameters is None:
        return {}
    opening = next(source, None)
    if opening != "(":
        if opening:
            source.ahead.append(opening)
        return None
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in source:
        if token == ")" and not depth:
            arguments += [[] for _ in macro.parameters[len(arguments) :]]
            return dict(zip(macro.parameters, arguments, strict=False))
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        takes_the_rest = macro.is_variadic and len(arguments) == len(macro.parameters)
        if token == "," and not depth and not takes_the_rest:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return None
