"""Parse an aspect, and explain what cannot be parsed."""

from functools import cache
from importlib import resources
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from halfweave.core.errors import InputError
from halfweave.core.formats import format_named

Node = Tree[Token]

# LARA's keywords that this subset lacks.
_LEFT_OUT = set(
    "insert output codedef import static initialize finalize check run cmd function for while do switch try throw"
    " return new println print to dynamic eval".split()
)
_WORDS = {
    "NAME": "a name",
    "JOIN_POINT": "a $name",
    "STRING": "a string",
    "NUMBER": "a number",
    "$END": "nothing more",
}


def left_out(what: str, place: str) -> InputError:
    return InputError(f"{what} is a part of LARA that Halfweave leaves out; an aspect here only offers choices", place)


def place_of(node: Node | Token, file: str) -> str:
    position = node if isinstance(node, Token) else node.meta
    return f"{file}:{getattr(position, 'line', 1)}:{getattr(position, 'column', 1)}"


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
        cause = "this string is never closed" if error.char in "\"'" else f"unexpected character '{error.char}'"
        raise InputError(cause, place) from None
    except UnexpectedToken as error:
        raise _unexpected(error, seen, file) from None

    _check_formats(tree, file)
    aspects: dict[str, Node] = {}
    for aspect in tree.children:
        name = aspect.children[0]
        if name in aspects:
            raise InputError(f"the aspect '{name}' is defined twice", place_of(name, file))
        aspects[str(name)] = aspect
    return aspects


def _check_formats(tree: Any, file: str) -> None:
    """A misspelt format is a mistake with any kernel, and also in a rule that selects nothing."""
    for action in (*tree.find_data("define"), *tree.find_data("execute")):
        _, word, *arguments = action.children
        if word not in ("type", "tune", "arithmetic"):
            continue
        for argument in arguments:
            if argument.data == "string":
                string = argument.children[0]
                format_named(string[1:-1], place_of(string, file))


def _left_out_keyword(seen: list[Token]) -> Token | None:
    """The lexer takes a keyword that is left out for a name, so the parser may fail only at the token after it."""
    for position in range(max(len(seen) - 2, 0), len(seen)):
        token = seen[position]
        # `function` after `select` or a dot is a join point, and the mistake lies elsewhere.
        is_join_point = token == "function" and position > 0 and seen[position - 1] in ("select", ".")
        if token in _LEFT_OUT and not is_join_point:
            return token
    return None


def _unexpected(error: Any, seen: list[Token], file: str) -> InputError:
    """`seen` has the tokens up to the unexpected one."""
    ended = error.token.type == "$END"
    keyword = None if ended else _left_out_keyword(seen)
    if keyword:
        return left_out(f"`{keyword}`", place_of(keyword, file))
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
