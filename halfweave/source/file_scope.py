"""Find the names that each copy of a text needs for itself, if copies can share a program at all."""

from collections.abc import Iterable, Sequence

from .libclang import Cursor, Kind, Tokens
from .tree import Program

_TYPES = (Kind.STRUCT_DECL, Kind.UNION_DECL, Kind.ENUM_DECL)
_LOOP_PRAGMAS = (["unroll"], ["nounroll"], ["ivdep"], ["clang", "loop"])
_POSITIONAL = ("__COUNTER__", "_Pragma", "overloadable")


def note_file_scope(program: Program, cursors: Sequence[Cursor], tokens: Tokens) -> None:
    """Leaves `file_names` empty if a second copy of the text could mean something else than the first."""
    names = set(_declared(cursors))
    first = min((program.declarations[function.result].offset for function in program.functions), default=0)
    for directive in tokens.directives:
        words = [token.text for token in directive[1:]]
        if words[:1] == ["undef"]:
            program.undefined.update(words[1:2])
        elif words[:1] == ["pragma"] and not any(words[1 : 1 + len(one)] == one for one in _LOOP_PRAGMAS):
            # What a pragma sets lasts into the next copy, which is harmless only if that starts by setting it too.
            if words[1:2] != ["OPENCL"] or directive[0].span.start > first:
                return
        elif words[:1] != ["define"] and not names.isdisjoint(words[1:]):
            return
    if names.isdisjoint(program.macro_names | program.undefined) and not any(
        word in program.text.expanded for word in _POSITIONAL
    ):
        program.file_names.update(names)


def _declared(cursors: Iterable[Cursor]) -> Iterable[str]:
    """In C, a type that is declared inside a struct is at file scope too."""
    for cursor in cursors:
        if cursor.kind != Kind.FIELD_DECL and cursor.kind.is_declaration() and cursor.spelling.isidentifier():
            yield cursor.spelling
        if cursor.kind in _TYPES:
            yield from _declared(cursor.get_children())
