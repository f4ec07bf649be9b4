"""Where a declaration spells its type. In C++, only its tokens tell which words those are."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from halfweave.source.text import Span
from halfweave.source.tokens import Token, Tokens
from halfweave.source.tree import Declared, Term, TypeName, Variable

_QUALIFIERS = frozenset(
    """const volatile static extern inline constexpr typedef register mutable friend explicit virtual
    alignas __restrict""".split()
)
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_WITH_ARGUMENTS = ("alignas", "__attribute__", "__align__", "__launch_bounds__", "__cluster_dims__", "__maxnreg__")
_BEFORE_NAME = ("::", "typename", "template", "struct")


class Declarator(NamedTuple):
    """Where a declaration or a cast spells its type."""

    span: Span
    offset: int  # of its name
    type_end: int  # the words of its type all come before this
    type_names: Sequence[TypeName]

    @classmethod
    def of(cls, declared: Declared) -> "Declarator":
        is_unnamed_parameter = isinstance(declared, Variable) and not declared.name
        type_end = declared.span.end if is_unnamed_parameter else declared.offset
        return cls(declared.span, declared.offset, type_end, declared.contents.type_names)

    @classmethod
    def of_cast(cls, cast: Term) -> "Declarator":
        return cls(cast.span, cast.span.start, cast.children[-1].span.start, cast.type_names)


def is_deduced(declarator: Declarator, tokens: Tokens) -> bool:
    return [token.text for token in _type_name(declarator, tokens)] == ["auto"]


def type_name_in(declarator: Declarator, tokens: Tokens) -> Span | None:
    """Return the whole of a name such as `float`, `T` or `typename Traits<T>::real`."""
    name = list(_type_name(declarator, tokens))
    if not name or name[0].text.strip("_") in ("auto", "decltype", "typeof", "operator"):
        return None
    return Span(name[0].span.start, name[-1].span.end)


def written_depth(declarator: Declarator, type_name: Span, tokens: Tokens) -> int:
    """Count the levels of pointer and array that the declarator itself has."""
    before = [token.text for token in tokens.within(type_name.end, declarator.type_end)]
    depth = before.count("*") + before.count("[")
    name = tokens.at(declarator.offset)
    if declarator.type_end != declarator.offset or (name and name.text == "operator"):  # no lengths follow
        return depth
    token = tokens.at(declarator.offset + 1)
    while token and token.text in ("[", ")") and token.span.start < declarator.span.end:
        if token.text == "[":
            depth += 1
            token = tokens.find(("]",), token.span.end)
        token = tokens.at(token.span.end) if token else None
    return depth


def _type_name(declarator: Declarator, tokens: Tokens) -> Iterator[Token]:
    words = tokens.within(declarator.span.start, declarator.type_end)
    position = _past_specifiers(words)
    wants_name = True
    while position < len(words):
        word = words[position]
        if word.text == "<" and not wants_name:
            end = _past_brackets(words, position)
            yield from words[position:end]
            position = end
            continue
        if word.text in _BEFORE_NAME:
            wants_name = True
        elif wants_name and word.text.isidentifier():
            wants_name = False
        else:
            return
        yield word
        position += 1


def _past_specifiers(words: Sequence[Token]) -> int:
    """Skip the opening of a cast, the head of a template, attributes and qualifiers."""
    texts = [*(word.text for word in words), ""]
    position = 2 if texts[0] in _CASTS else int(texts[0] == "(")
    while True:
        text = texts[position]
        if text == "template" or text in _WITH_ARGUMENTS:
            position = _past_brackets(words, position + 1)
        elif text == "[":
            position = _past_brackets(words, position)
        elif text in _QUALIFIERS or text.startswith('"') or (text.startswith("__") and text.endswith("__")):
            position += 1
        else:
            return position


def _past_brackets(words: Sequence[Token], opening: int) -> int:
    is_angle = opening < len(words) and words[opening].text == "<"
    steps = {"<": 1, ">": -1, ">>": -2} if is_angle else {"(": 1, "[": 1, ")": -1, "]": -1}
    depth = 0
    for position in range(opening, len(words)):
        depth += steps.get(words[position].text, 0)
        if depth <= 0:
            return position + 1
    return len(words)
