"""A bound on how deep a source's syntax tree is. Clang goes down it by recursion, and crashes if the stack ends."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_CHAIN = 25_000
_NESTING_WORDS = frozenset("if for while do switch sizeof".split())


class _Bracket(NamedTuple):
    start: int  # the length of the chain where it opened
    is_initialiser: bool  # its commas only separate


def is_too_deep(tokens: Iterable[str]) -> bool:
    """Each operator, bracket, branch or loop may add a level, until its statement ends."""
    brackets = [_Bracket(0, False)]
    chain, previous = 0, ""
    for token in tokens:
        inner = brackets[-1]
        if token != "else" and (previous in (";", "}") or (previous == "," and inner.is_initialiser)):
            chain = inner.start
        if token in ("(", "[", "{"):
            chain += 1
            brackets.append(_Bracket(chain, token == "{" and (previous == "=" or inner.is_initialiser)))
        elif token in (")", "]", "}") and len(brackets) > 1:
            chain = brackets.pop().start
        elif token in _NESTING_WORDS or not (token[-1].isalnum() or token[-1] in "_;\"'"):
            chain += 1
        if chain > MAX_CHAIN:
            return True
        previous = token
    return False
