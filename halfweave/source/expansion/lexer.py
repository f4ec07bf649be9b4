"""Cut a text into the preprocessor's lines and tokens."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
    (?P<comment> /\*.*?(?:\*/|\Z) | //[^\n]* )
    | \n
    | "(?:\\[^\n]|[^"\\\n])*"? | '(?:\\[^\n]|[^'\\\n])*'?
    | \.?\d(?:[eEpP][+-]|[\w.])*
    | [\w$]+
    | \#\# | \.\.\. | && | \|\| | << | >> | [<>=!]= | \S
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class LogicalLine(NamedTuple):
    number: int
    tokens: list[str]
    has_parameters: bool  # a parenthesis comes right after its third token, as in `#define F(x)`

    @property
    def directive(self) -> str | None:
        return "".join(self.tokens[1:2]) if self.tokens[0] == "#" else None


def lines_of(text: str) -> list[LogicalLine]:
    """Return the lines that have tokens."""
    text = _spliced(text) + "\n"
    lines: list[LogicalLine] = []
    tokens: list[str] = []
    number, has_parameters = 1, False
    for found in _TOKEN.finditer(text):
        if found["comment"]:
            number += found[0].count("\n")
        elif found[0] != "\n":
            tokens.append(found[0])
            if len(tokens) == 3:
                has_parameters = text.startswith("(", found.end())
        else:
            if tokens:
                lines.append(LogicalLine(number, tokens, has_parameters))
            tokens, has_parameters = [], False
            number += 1
    return lines


def is_token(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None


def _spliced(text: str) -> str:
    """A line that ends in a backslash joins the next. Empty lines make up for it, so later ones keep their numbers."""
    pieces, joined = [], 0
    for line in re.split(r"\r\n?|\n", text):
        bare = line.rstrip(" \t")
        if bare.endswith("\\"):
            pieces.append(bare[:-1])
            joined += 1
        else:
            pieces.append(line + "\n" * (1 + joined))
            joined = 0
    return "".join(pieces)
