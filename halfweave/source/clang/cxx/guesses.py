"""Find arguments for the templates of kernels in a source that has no campaign to give them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, kind_of
from halfweave.source.tokens import Tokens

from . import cursors
from .reach import References

_MOST_FROM_HOST, _MOST_GUESSES = 3, 8
_BUILT_IN_WORDS = frozenset("float double int unsigned long short char bool true false".split())
_TYPES, _SIZES = ("float", "float4", "float2", "int"), ("256", "4")


def likely_expressions(kernels: Sequence[Cursor], top_level: Sequence[Cursor], tokens: Tokens) -> list[list[str]]:
    """Return ways to name each kernel. What the host's code launches comes first, and of that what has floats."""
    has_templates = any(kind_of(kernel) == Kind.FUNCTION_TEMPLATE for kernel in kernels)
    instantiated = _instantiated_by_host(top_level) if has_templates else {}
    ways = []
    for kernel in kernels:
        name = cursors.qualified_name(kernel)
        if kind_of(kernel) != Kind.FUNCTION_TEMPLATE:
            arguments = cursors.template_arguments(kernel)
            ways.append([f"{name}<{', '.join(map(str, arguments))}>" if arguments else name])
            continue
        of_host = list(dict.fromkeys([*_written_arguments(kernel.spelling, tokens), *instantiated.get(name, ())]))
        of_host.sort(key=lambda arguments: ("float" not in arguments, "double" not in arguments))
        lists = [*of_host[:_MOST_FROM_HOST], *_guesses(kernel)]
        ways.append([f"{name}<{arguments}>" for arguments in dict.fromkeys(lists)])
    return ways


def _instantiated_by_host(top_level: Sequence[Cursor]) -> dict[str, list[str]]:
    """Clang follows the host's templates to their launches, as far as it can read that code."""
    found = defaultdict(list)
    for cursor in References().reached_from(cursors.flattened(top_level)):
        if kind_of(cursor) == Kind.FUNCTION_DECL and cursors.is_kernel(cursor):
            arguments = cursors.template_arguments(cursor)
            if arguments and None not in arguments and library.template_of(cursor) is not None:
                found[cursors.qualified_name(cursor)].append(", ".join(map(str, arguments)))
    return found


def _written_arguments(name: str, tokens: Tokens) -> Iterator[str]:
    """Yield the lists of arguments that a template is written with, if they may mean the same at file scope."""
    for index, token in enumerate(tokens.code[:-1]):
        opening = tokens.code[index + 1]
        if token.text != name or opening.text != "<" or tokens.is_skipped(token.span):
            continue
        closing = tokens.find((">", ">>", ";"), opening.span.end)
        if closing and closing.text == ">":
            inside = tokens.within(opening.span.end, closing.span.start)
            names = [word.text for word in inside if word.is_name]
            if all(word in _BUILT_IN_WORDS or re.fullmatch(r"[A-Z][A-Z_\d]+|float\d|double\d", word) for word in names):
                yield " ".join(word.text for word in inside).replace(" ,", ",")


def _guesses(template: Cursor) -> list[str]:
    choices = []
    for parameter in children_of(template):
        if kind_of(parameter) not in (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER):
            continue
        if any(token.spelling == "=" for token in parameter.get_tokens()):
            break
        choices.append(_choices_for(parameter))
    # The fewer steps from the first choices, the likelier.
    steps = product(*(range(len(of_parameter)) for of_parameter in choices[:6]))
    likeliest = sorted(steps, key=sum)[:_MOST_GUESSES]
    padded = ([*numbers, *[0] * len(choices)] for numbers in likeliest)
    return [", ".join(of_one[number] for of_one, number in zip(choices, numbers, strict=False)) for numbers in padded]


def _choices_for(parameter: Cursor) -> Sequence[str]:
    if kind_of(parameter) == Kind.TEMPLATE_TYPE_PARAMETER:
        return _TYPES
    type_ = parameter.type.get_canonical()
    if type_.spelling == "bool":
        return ["false"]
    if kind_of(type_.get_declaration()) == Kind.ENUM_DECL:
        return [f"({type_.spelling})0"]
    return _SIZES
