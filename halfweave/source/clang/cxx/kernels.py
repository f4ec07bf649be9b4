"""Name a source's kernels in C++, and have Clang instantiate those that are templates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, kind_of

from . import cursors

_PROBE = "halfweave_kernel_"


@dataclass(frozen=True)
class Roots:
    """What a text is read for."""

    kernels: tuple[str, ...] = ()  # as expressions, such as `reduce<float, 256>`
    # The names of functions with an overload that differs only in formats, if only in the code that is left out.
    overloaded: frozenset[str] = frozenset()
    specialised: frozenset[str] = frozenset()  # the names of the function templates that have a special case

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
