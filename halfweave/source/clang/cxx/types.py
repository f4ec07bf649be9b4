"""Lower the types of CUDA C++."""

from dataclasses import replace

from clang.cindex import TypeKind

from halfweave.core.formats import NUMBERS
from halfweave.source.clang import library
from halfweave.source.clang.library import ClangType, Cursor, identity
from halfweave.source.clang.types import Types
from halfweave.source.tree import ARRAY, POINTER, CType, Field

from . import cursors


class CxxTypes(Types):
    """A pointer's type does not say which memory it points into, so all count as pointers into global memory."""

    def field_or_none(self, declaration: Cursor) -> Field | None:
        """Return None for a field of one of the language's own classes."""
        self.of(declaration.semantic_parent.type)
        return self._fields.get(identity(declaration))

    def _fill(self, ctype: CType, canonical: ClangType) -> None:
        if canonical.kind in cursors.REFERENCES:
            self._fill(ctype, canonical.get_pointee())
            ctype.is_reference = True
            return
        super()._fill(ctype, canonical)
        if canonical.kind == TypeKind.ENUM:
            ctype.base = self.of(canonical.get_declaration().enum_type).base
        elif ctype.kind == POINTER:
            # A struct that points to itself is not filled in yet, so a copy of it would stay incomplete.
            ctype.inner = CType(kind="other")
            self._fill(ctype.inner, canonical.get_pointee())
            ctype.inner = in_space(ctype.inner, "global")
        number = self._frontend.number_type(ctype.record.name) if ctype.record else None
        if number and not library.is_in_main_file(canonical.get_declaration()):
            _make_number(ctype, *number)
        elif ctype.record and (stored := self._frontend.fitted_struct(ctype.record.name)):
            ctype.fitted_struct = ctype.record.name
            _make_number(ctype, stored, 1)

    def _field_cursors(self, record: ClangType) -> list[Cursor]:
        return super()._field_cursors(record) if library.is_in_main_file(record.get_declaration()) else []


def _make_number(ctype: CType, base: str, lanes: int) -> None:
    ctype.kind, ctype.base, ctype.record = "scalar", base, None
    if lanes > 1:
        ctype.kind, ctype.length, ctype.is_aggregate = "vector", lanes, True
        ctype.inner = CType(kind="scalar", spelling=base, base=base, size=NUMBERS[base])


def in_space(ctype: CType, space: str) -> CType:
    """Return the type of a variable that an attribute puts into this memory."""
    inner = in_space(ctype.pointee, space) if ctype.kind == ARRAY else ctype.inner
    return replace(ctype, space=space, inner=inner)
