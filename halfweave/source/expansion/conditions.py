"""The value of an `#if`, once its macros are expanded."""

import operator
from collections.abc import Callable, Sequence

Operator = Callable[[int, int], int]

# From the loosest to the tightest.
_LEVELS: list[dict[str, Operator]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: _quotient(a, b), "%": lambda a, b: a - b * _quotient(a, b)},
]
_BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS) for sign, apply in signs.items()}
_UNARY: dict[str, Callable[[int], int]] = {"!": operator.not_, "~": lambda a: -a - 1, "-": operator.neg, "+": int}


def holds(condition: Sequence[str]) -> bool:
    """Return False if it is malformed, which Clang then reports. All numbers are taken as signed."""
    try:
        return bool(_choice(list(reversed(condition))))
    except (IndexError, ValueError):
        return False


def _choice(tokens: list[str]) -> int:
    """Like those below, it takes its tokens from the end of the list."""
    value = _operation(tokens, 0)
    if tokens[-1:] != ["?"]:
        return value
    tokens.pop()
    first = _choice(tokens)
    tokens.pop()  # the colon
    second = _choice(tokens)
    return first if value else second


def _operation(tokens: list[str], loosest: int) -> int:
    value = _operand(tokens)
    while tokens and tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= loosest:
        level, apply = _BINARY[tokens.pop()]
        value = (apply(value, _operation(tokens, level + 1)) + 2**63) % 2**64 - 2**63
    return value


def _operand(tokens: list[str]) -> int:
    token = tokens.pop()
    if token in _UNARY:
        return _UNARY[token](_operand(tokens))
    if token == "(":
        value = _choice(tokens)
        tokens.pop()  # the closing parenthesis
        return value
    if token[0].isdigit():
        digits = token.rstrip("uUlL")
        return int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    if token[0] == "'":
        return ord(token[-2])
    if tokens[-1:] == ["("]:  # `__has_include` and its kin, whose branch is counted to be on the safe side
        while tokens.pop() != ")":
            pass
        return 1
    return token == "true"


def _quotient(dividend: int, divisor: int) -> int:
    """C rounds towards zero. It may divide by zero in an operand that it leaves out."""
    size = abs(dividend) // abs(divisor) if divisor else 0
    return size if (dividend < 0) == (divisor < 0) else -size
