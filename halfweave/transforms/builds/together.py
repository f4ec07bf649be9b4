"""Put several variants into one program. Much of a build's time is the same however little it compiles."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Part(NamedTuple):
    """One text of a shared program."""

    text: bytes
    names: frozenset[str]  # at file scope
    macros: frozenset[str]  # that it defines or undefines
    symbols: tuple[str, ...] = ()  # as for `Context.compile`


def part_of(text: bytes, prefix: str, names: Iterable[str], macros: Iterable[str] = ()) -> Part:
    """`prefix` starts the names that weaving added."""
    added = re.findall(rf"\b{prefix}\w+", text.decode("latin-1"), re.ASCII)
    return Part(text, frozenset([*names, *added]), frozenset(macros))


def name_in_copy(name: str, number: int) -> str:
    return f"halfweave_copy_{number}_{name}"


def together(parts: Sequence[Part]) -> bytes:
    """Each text keeps its bytes and its line numbers. Macros around it give its names to it alone."""
    pieces = []
    for number, part in enumerate(parts):
        touched = sorted(part.names | part.macros)
        before = [f'#pragma push_macro("{name}")' for name in touched]
        before += [f"#define {name} {name_in_copy(name, number)}" for name in sorted(part.names)]
        after = [f'#pragma pop_macro("{name}")' for name in touched]
        pieces += ["\n".join([*before, "#line 1", ""]).encode(), part.text, "\n".join(["", "", *after, ""]).encode()]
    return b"".join(pieces)
