"""Find the `__constant__` and `__device__` variables that kernels may use when they run.

That is fewer than their text needs in order to compile, which also has a template's other specialisations, the
branches that `if constexpr` drops, and methods that nothing calls.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from halfweave.source.clang import library
from halfweave.source.clang.library import Cursor, Kind, children_of, identity, kind_of

from . import cursors
from .reach import References

_RECORDS = (*cursors.RECORDS, *cursors.RECORD_TEMPLATES)
_FUNCTIONS = (*cursors.FUNCTIONS, Kind.FUNCTION_TEMPLATE)
_CALLED_BY_THE_COMPILER = ("begin", "end", "get")  # for a loop over a range, and for a structured binding


def symbols_among(declarations: Iterable[Cursor]) -> tuple[str, ...]:
    variables = (cursor for cursor in declarations if kind_of(cursor) == Kind.VAR_DECL)
    in_memory = (cursor for cursor in variables if cursors.space_of(cursor) in ("constant", "global"))
    return tuple(dict.fromkeys(map(cursors.qualified_name, in_memory)))


def symbols_used_by(kernels: Iterable[Cursor], top_level: Sequence[Cursor]) -> tuple[str, ...]:
    return symbols_among(_Uses(top_level).reached_from(kernels))


class _Uses(References):
    def __init__(self, top_level: Sequence[Cursor]) -> None:
        super().__init__()
        self._functions: dict[str, list[Cursor]] = defaultdict(list)  # by name
        for function in _functions_in(cursors.flattened(top_level)):
            self._functions[function.spelling].append(function)

    def _named_by(self, declaration: Cursor) -> Iterator[Cursor | None]:
        named = [cursor for cursor in super()._named_by(declaration) if cursor is not None]
        if kind_of(declaration) in _RECORDS:
            yield from (cursor for cursor in named if not _is_only_called_by_name(cursor))
            return
        # An instantiation has a body of its own, with each call resolved.
        template = library.template_of(declaration) if kind_of(declaration) in cursors.FUNCTIONS else None
        yield from (cursor for cursor in named if template is None or identity(cursor) != identity(template))
        for name in _unresolved_names(declaration):
            yield from self._functions[name]


def _functions_in(declarations: Iterable[Cursor]) -> Iterator[Cursor]:
    for declaration in declarations:
        if kind_of(declaration) in _FUNCTIONS:
            yield declaration
        elif kind_of(declaration) in _RECORDS:
            yield from _functions_in(children_of(declaration))


def _is_only_called_by_name(member: Cursor) -> bool:
    """Constructors, destructors, operators and virtual methods can run where no text of the author's calls them."""
    if kind_of(member) != Kind.CXX_METHOD or member.is_virtual_method():
        return False
    return bool(member.spelling.isidentifier() and member.spelling not in _CALLED_BY_THE_COMPILER)


def _unresolved_names(declaration: Cursor) -> Iterator[str]:
    """In a generic lambda or a template's own text, a call may mean any function of its name."""
    for cursor in library.descendants_of(declaration):
        if kind_of(cursor) == Kind.OVERLOADED_DECL_REF:
            yield cursor.spelling
        elif kind_of(cursor) in (Kind.MEMBER_REF_EXPR, Kind.DECL_REF_EXPR) and cursor.referenced is None:
            yield from (token.spelling for token in cursor.get_tokens())
