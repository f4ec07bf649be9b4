"""Parse an aspect, and explain what cannot be parsed."""

from functools import cache
from importlib import resources
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from halfweave.core.errors import InputError
from halfweave.core.formats import format_named

Node = Tree[Token]

_LEFT_OUT = {
    *("insert", "output", "codedef", "import", "static", "initialize", "finalize", "check", "run", "cmd"),
    *("function", "for", "while", "do", "switch", "try", "throw", "return", "new", "println", "print"),
    *("to", "dynamic", "eval"),
}
_WORDS = {
    "NAME": "a name",
    "JOIN_POINT": "a $name",
    "STRING": "a string",
    "NUMBER": "a number",
    "$END": "nothing more",
}


def left_out(what: str, place: str) -> InputError:
    return InputError(f"{what} is a part of LARA that Halfweave leaves out; an aspect here only offers choices", place)


@cache
def _parser() -> Lark:
    grammar = resources.files(__package__).joinpath("aspect.lark").read_text()
    return Lark(grammar, parser="lalr", lexer="basic", propagate_positions=True)


def parse_aspects(text: str, file: str) -> dict[str, Node]:
    parser = _parser().parse_interactive(text)
    seen: list[Token] = []
    try:
        for token in parser.iter_parse():
            seen.append(token)
        tree = parser.feed_token(Token.new_borrow_pos("$END", "", seen[-1]) if seen else Token("$END", ""))
    except UnexpectedCharacters as error:
        place = f"{file}:{error.line}:{error.column}"
        if error.char == "%":
            raise left_out("code between %{ and }%", place) from None
        causes = {'"': "this string is never closed", "'": "this string is never closed"}
        raise InputError(causes.get(error.char, f"unexpected character '{error.char}'"), place) from None
    except UnexpectedToken as error:
        raise _unexpected(error, seen, file) from None

    _check_formats(tree, file)
    aspects: dict[str, Node] = {}
    for aspect in tree.children:
        name = aspect.children[0]
        if aspects.setdefault(str(name), aspect) is not aspect:
            raise InputError(f"the aspect '{name}' is defined twice", f"{file}:{name.line}:{name.column}")
    return aspects


def _check_formats(tree: Any, file: str) -> None:
    """A misspelt format is a mistake with any kernel, and also in a rule that selects nothing."""
    for action in (*tree.find_data("define"), *tree.find_data("execute")):
        if action.children[1] in ("type", "tune", "arithmetic"):
            for token in (one.children[0] for one in action.children[2:] if one.data == "string"):
                format_named(token[1:-1], f"{file}:{token.line}:{token.column}")


def _unexpected(error: Any, seen: list[Token], file: str) -> InputError:
    ended = error.token.type == "$END"
    for token in () if ended else seen[-2:]:
        # `function` after `select` or a dot is a join point, and the mistake lies elsewhere.
        before = seen[-3:-2] if token is not seen[-1] else seen[-2:-1]
        if token in _LEFT_OUT and not (token == "function" and before in (["select"], ["."])):
            return left_out(f"`{token}`", f"{file}:{token.line}:{token.column}")
    place = f"{file}:{error.token.line or 1}:{error.token.column or 1}"
    if error.token == "var" and seen[-2:-1] in (["select"], ["."]):
        return left_out(f"the join point `{error.token}`", place)
    if not ended and error.token == "(" and seen[-3:-2] == ["."]:
        return left_out(f"calling a method such as `{seen[-2]}`", place)
    accepted = error.accepts or error.expected
    if error.token == "=" and "COMPARES" in accepted:
        return InputError("unexpected '='; to compare, write '=='", place)
    patterns = {terminal.name: terminal.pattern.value for terminal in _parser().terminals}
    words = sorted(_WORDS.get(name) or f"'{patterns[name]}'" for name in accepted if name not in ("ADDS", "COMPARES"))
    found = "the file ends too soon" if ended else f"unexpected '{error.token[:40]}'"
    return InputError(f"{found}; expected {' or '.join(words)}", place)
