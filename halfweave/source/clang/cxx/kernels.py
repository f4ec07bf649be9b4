"""Name a source's kernels in C++, and have Clang instantiate those that are templates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, kind_of
from halfweave.source.tokens import Tokens

from . import cursors

_PROBE = "halfweave_kernel_"
_GUESSED_SIZE = "256"
_BUILT_IN_TYPES = frozenset("float double int unsigned long short char bool true false".split())


@dataclass(frozen=True)
class Roots:
    """What a text is read for."""

    kernels: tuple[str, ...] = ()  # as expressions, such as `reduce<float, 256>`
    # The names of functions with an overload that differs only in formats, if only in the code that is left out.
    overloaded: frozenset[str] = frozenset()

    @property
    def probes(self) -> str:
        """A line for each kernel, which goes behind the text. Taking a template's address instantiates it."""
        return "".join(f"\n;auto *{_PROBE}{number} = &{kernel};" for number, kernel in enumerate(self.kernels))

    def probe_at(self, offset: int) -> int | None:
        """Return the number of the kernel whose line holds this offset from the end of the text."""
        number = self.probes.count("\n", 0, max(offset, 0)) - 1
        return number if number >= 0 else None


def is_probe(cursor: Cursor) -> bool:
    return bool(kind_of(cursor) == Kind.VAR_DECL and cursor.spelling.startswith(_PROBE))


def probed(top_level: Iterable[Cursor]) -> dict[int, Cursor]:
    """Return the function that each probe names, by its number."""
    functions = {}
    for probe in filter(is_probe, top_level):
        names = (cursor for cursor in library.descendants_of(probe) if kind_of(cursor) == Kind.DECL_REF_EXPR)
        name = next(names, None)
        if name is not None and name.referenced is not None and kind_of(name.referenced) == Kind.FUNCTION_DECL:
            functions[int(probe.spelling.removeprefix(_PROBE))] = name.referenced.get_definition() or name.referenced
    return functions


def declared_kernels(top_level: Iterable[Cursor]) -> Iterator[Cursor]:
    """Yield the kernels and the templates of kernels that the text defines."""
    for cursor in cursors.flattened(top_level):
        is_function = kind_of(cursor) in (Kind.FUNCTION_DECL, Kind.FUNCTION_TEMPLATE)
        if is_function and cursor.is_definition() and cursors.is_kernel(cursor):
            yield cursor


def likely_expressions(kernel: Cursor, tokens: Tokens) -> list[str]:
    """Return ways to name a kernel that no campaign names, the likeliest first."""
    name = cursors.qualified_name(kernel)
    if kind_of(kernel) != Kind.FUNCTION_TEMPLATE:
        arguments = cursors.template_arguments(kernel)
        return [f"{name}<{', '.join(map(str, arguments))}>" if arguments else name]
    lists = [*_written_arguments(kernel.spelling, tokens), *(_guessed(kernel, size) for size in (_GUESSED_SIZE, "4"))]
    lists.sort(key=lambda arguments: not re.search(r"\b(float|double)\b", arguments) and "int" in arguments)
    return [f"{name}<{arguments}>" for arguments in dict.fromkeys(lists)]


def _written_arguments(name: str, tokens: Tokens) -> Iterator[str]:
    """Yield the first few lists of arguments that the host's code gives a template, if they may hold at file scope."""
    found = 0
    for index, token in enumerate(tokens.code[:-1]):
        if token.text != name or tokens.code[index + 1].text != "<" or found == 3:
            continue
        closing = tokens.find((">", ">>", ";"), tokens.code[index + 1].span.end)
        if closing and closing.text == ">":
            inside = tokens.within(tokens.code[index + 1].span.end, closing.span.start)
            if all(not word.is_name or word.text in _BUILT_IN_TYPES or word.text[1:].isupper() for word in inside):
                found += 1
                yield " ".join(word.text for word in inside).replace(" ,", ",")


def _guessed(template: Cursor, size: str) -> str:
    arguments = []
    for parameter in children_of(template):
        is_parameter = kind_of(parameter) in (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER)
        if not is_parameter:
            continue
        if any(token.spelling == "=" for token in parameter.get_tokens()):
            break
        if kind_of(parameter) == Kind.TEMPLATE_TYPE_PARAMETER:
            arguments.append("float")
        elif (type_ := parameter.type.get_canonical()).spelling == "bool":
            arguments.append("false")
        elif kind_of(type_.get_declaration()) == Kind.ENUM_DECL:
            arguments.append(f"({type_.spelling})0")
        else:
            arguments.append(size)
    return ", ".join(arguments)
