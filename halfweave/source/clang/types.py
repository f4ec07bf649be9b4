"""Lower Clang's types."""

from clang.cindex import TypeKind

from halfweave.core.formats import DOUBLE, FLOAT, HALF
from halfweave.source.frontend import Frontend
from halfweave.source.tree import BOOL, CType, Field, Record

from .library import ClangType, Cursor, Kind, identity, offset_of

_SCALARS = {
    TypeKind.DOUBLE: DOUBLE,
    TypeKind.FLOAT: FLOAT,
    TypeKind.HALF: HALF,
    TypeKind.BOOL: BOOL,
    TypeKind.CHAR_S: "char",
    TypeKind.SCHAR: "char",
    TypeKind.CHAR_U: "uchar",
    TypeKind.UCHAR: "uchar",
    TypeKind.SHORT: "short",
    TypeKind.USHORT: "ushort",
    TypeKind.INT: "int",
    TypeKind.ENUM: "int",
    TypeKind.UINT: "uint",
    TypeKind.LONG: "long",
    TypeKind.ULONG: "ulong",
    TypeKind.LONGLONG: "long",
    TypeKind.ULONGLONG: "ulong",
}
_ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)


class Types:
    """Each type and each record is lowered once, so they can be compared by identity."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._types: dict[int | None, CType] = {}  # by Clang's pointer, for a typedef as well as for what it names
        self._records: dict[int, Record] = {}
        self._fields: dict[int, Field] = {}

    def of(self, clang_type: ClangType) -> CType:
        key = clang_type.data[0]
        if key not in self._types:
            canonical = clang_type.get_canonical()
            if canonical.data[0] not in self._types:
                # It is entered before it is filled in, since a field may point to its own struct.
                ctype = self._types[canonical.data[0]] = CType(kind="other")
                self._fill(ctype, canonical)
            self._types[key] = self._types[canonical.data[0]]
        return self._types[key]

    def field(self, declaration: Cursor) -> Field:
        if identity(declaration) not in self._fields:
            self.of(declaration.semantic_parent.type)
        return self._fields[identity(declaration)]

    def _fill(self, ctype: CType, canonical: ClangType) -> None:
        kind, ctype.spelling = canonical.kind, canonical.spelling
        # Clang crashes if it is asked for the size of a placeholder such as `<builtin fn type>`.
        if kind == TypeKind.INVALID or ctype.spelling.startswith("<"):
            return
        space = canonical.get_address_space()
        ctype.space, ctype.names_space = self._frontend.address_space(space), bool(space)
        ctype.is_const, ctype.is_volatile = canonical.is_const_qualified(), canonical.is_volatile_qualified()
        ctype.size = max(canonical.get_size(), 0)
        if kind in _SCALARS:
            ctype.kind, ctype.base = "scalar", _SCALARS[kind]
        elif kind == TypeKind.EXTVECTOR:
            ctype.kind, ctype.length = "vector", canonical.element_count
            ctype.inner = self.of(canonical.element_type)
            ctype.base = ctype.inner.base
        elif kind == TypeKind.POINTER:
            ctype.kind = "pointer"
            ctype.inner = self.of(canonical.get_pointee())
        elif kind in _ARRAYS:
            ctype.kind, ctype.length = "array", canonical.get_array_size()
            ctype.inner = self.of(canonical.element_type)
        elif kind == TypeKind.RECORD:
            ctype.kind = "record"
            ctype.record = self._record(canonical)
        elif kind.name.startswith("OCLIMAGE"):
            ctype.kind, ctype.is_read_only = "image", kind.name.endswith("RO")
        elif kind == TypeKind.OCLSAMPLER:
            ctype.kind = "sampler"
        elif kind == TypeKind.VOID:
            ctype.kind = "void"

    def _field_cursors(self, record: ClangType) -> list[Cursor]:
        return list(record.get_fields())

    def _record(self, canonical: ClangType) -> Record:
        declaration = canonical.get_declaration()
        if identity(declaration) not in self._records:
            cursors = self._field_cursors(canonical)
            record = self._records[identity(declaration)] = Record(
                name=declaration.spelling,
                offset=offset_of(declaration.location),
                is_union=declaration.kind == Kind.UNION_DECL,
                lay_out=lambda: [cursor.get_field_offsetof() // 8 for cursor in cursors],
            )
            for cursor in cursors:
                field = Field(cursor.spelling, offset_of(cursor.location), self.of(cursor.type), record)
                record.fields.append(field)
                self._fields[identity(cursor)] = field
        return self._records[identity(declaration)]
