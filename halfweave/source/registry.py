"""Enter declarations and types into a Program, and record which must share a format or keep theirs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from clang.cindex import StorageClass, TypeKind

from halfweave.core.formats import DOUBLE, FLOAT, HALF

from .copies import Copies, reinterpret
from .libclang import Cursor, Kind, Tokens, initialiser_of
from .neighbours import Neighbours
from .text import Span
from .tree import Declaration, Node, Opening, Program, Role, Struct, Type

BASES = {
    TypeKind.DOUBLE: DOUBLE,
    TypeKind.FLOAT: FLOAT,
    TypeKind.HALF: HALF,
    TypeKind.BOOL: "bool",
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
    TypeKind.VOID: "void",
    TypeKind.OCLSAMPLER: "sampler",
}
ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)
_SPACES = {1: "global", 2: "local", 3: "constant", 5: "generic"}


def space_of(clang_type: Any) -> str:
    return _SPACES.get(clang_type.get_address_space(), "private")


def qualifiers_of(clang_type: Any) -> str:
    """What a pointer to a value of this type has to say before the type's name."""
    canonical = clang_type.get_canonical()
    space = space_of(canonical)
    return "volatile " * bool(canonical.is_volatile_qualified()) + ("" if space == "generic" else f"__{space} ")


def outlives_launch(cursor: Cursor) -> bool:
    """Whether it defines a variable in global memory that kernels can change."""
    if cursor.kind != Kind.VAR_DECL or (cursor.storage_class == StorageClass.EXTERN and not initialiser_of(cursor)):
        return False
    type_ = cursor.type.get_canonical()
    return space_of(type_) == "global" and not type_.is_const_qualified() and type_.kind != TypeKind.OCLSAMPLER


class Registry:
    def __init__(self, program: Program, tokens: Tokens) -> None:
        self.program = program
        self.tokens = tokens
        self.touched: set[int] = set()  # by the statement that is being lowered
        self.neighbours = Neighbours(self)
        self.copies = Copies(program)
        self._indices: dict[Cursor, int] = {}
        self._records: dict[Cursor, int] = {}
        self._types: dict[tuple[int, int], Type] = {}
        self._pin_everything: str | None = None

    def type_of(self, clang_type: Any) -> Type:
        canonical = clang_type.get_canonical()
        key = (canonical.data[0], canonical.data[1])
        if key not in self._types:
            self._types[key] = self._lower_type(canonical)
        return self._types[key]

    def _lower_type(self, canonical: Any) -> Type:
        kind = canonical.kind
        if kind == TypeKind.POINTER or kind in ARRAYS:
            inner = self.type_of(canonical.get_pointee() if kind == TypeKind.POINTER else canonical.element_type)
            return inner._replace(depth=inner.depth + 1)
        if kind == TypeKind.EXTVECTOR:
            return self.type_of(canonical.element_type)._replace(lanes=canonical.element_count)
        if kind == TypeKind.RECORD:
            return Type("struct", record=self._record(canonical))
        return Type("image" if kind.name.startswith("OCLIMAGE") else BASES.get(kind, "other"))

    def _record(self, canonical: Any) -> int:
        cursor = canonical.get_declaration()
        if cursor not in self._records:
            records = self.program.records
            index = self._records[cursor] = len(records)
            name = cursor.spelling if cursor.spelling.isidentifier() else "struct"
            records.append(Struct(name, ()))  # a field may point to its own struct
            fields = (self.declare(field, Role.FIELD, name) for field in canonical.get_fields())
            records[index] = Struct(name, tuple(fields))
            if cursor.kind == Kind.UNION_DECL:
                members = self.program.fields_of(Type("struct", record=index))
                self.pin_views(dict.fromkeys(members, "it is in a union"), cursor.location.offset)
        return self._records[cursor]

    def declare(self, cursor: Cursor, role: Role, owner: str | None, *, listed: bool = True) -> int:
        clang_type = (cursor.result_type if role is Role.RETURN else cursor.type).get_canonical()
        type_ = self.type_of(clang_type)
        if cursor not in self._indices:
            pointer = clang_type.kind == TypeKind.POINTER
            held = clang_type.get_pointee() if pointer else clang_type
            name = "return" if role is Role.RETURN else cursor.spelling
            self._indices[cursor] = self.add(
                Declaration(
                    *(name, role, owner, type_, cursor.location.offset, space_of(held)),
                    const=held.is_const_qualified() or (type_.base == "image" and held.kind.name.endswith("RO")),
                    array=clang_type.kind in ARRAYS,
                    listed=listed,
                )
            )
        return self.touch(self._indices[cursor])

    def opening(self, function: str, after: int, *, empty: bool) -> Opening:
        """The first parenthesis from the offset `after` on. Inside a macro that stayed as it is, the span is empty."""
        tokens = self.tokens
        at = tokens.index(after)
        while at < len(tokens.code) and tokens.code[at].text == ")":
            at += 1
        first, second = [*tokens.code[at : at + 2], None, None][:2]
        if not (first and second and first.text == "("):
            return Opening(function, Span(after, after), empty, Span(after, after))
        last = second if empty and second.text == "void" else first
        closing = tokens.find((")",), first.span.end) or last
        return Opening(function, Span(first.span.start, last.span.end), empty, closing.span)

    def add(self, declaration: Declaration) -> int:
        program = self.program
        line = program.text.line_at(declaration.offset)
        program.declarations.append(replace(declaration, source=program.number, line=line))
        return self.touch(len(program.declarations) - 1)

    def find(self, cursor: Cursor | None) -> int | None:
        """The declaration that a name refers to, unless it is one of OpenCL's own."""
        if cursor is not None and cursor.kind == Kind.FIELD_DECL:
            self.type_of(cursor.semantic_parent.type)
        index = None if cursor is None else self._indices.get(cursor)
        return None if index is None else self.touch(index)

    def touch(self, index: int) -> int:
        declaration = self.program.declarations[index]
        if declaration.type.has_format:
            self.touched.add(index)
            if self._pin_everything:
                self.program.pins.setdefault(index, self._pin_everything)
        return index

    def pin(self, index: int | None, reason: str, offset: int) -> None:
        if index is not None:
            self.program.pins.setdefault(index, f"{reason} ({self.program.text.place(offset)})")

    def pin_fields(self, type_: Type, reason: str, offset: int) -> None:
        for index in self.program.fields_of(type_):
            self.pin(index, reason, offset)

    def pin_memory(self, node: Node, reason: str) -> None:
        """Pin what holds a value, or what a pointer points into."""
        self.pin(node.home, reason, node.span.start)
        self.pin_fields(node.type, reason, node.span.start)

    def pin_views(self, reasons: Mapping[int, str], offset: int, bases: Iterable[str] = ()) -> None:
        """Pin declarations that view the same memory. `bases` are the element types of other views of it."""
        views = sorted(reasons)
        for index in views:
            self.pin(index, reasons[index], offset)
        if reinterpret([*bases, *(self.program.declarations[index].type.base for index in views)]):
            for index in views:
                self.copies.keep_bits(self.copies.in_memory(index), reasons[index], offset)
        else:
            self.copies.share(views, offset)

    @property
    def is_pinning(self) -> bool:
        return self._pin_everything is not None

    @contextmanager
    def pinning(self, reason: str | None, offset: int) -> Iterator[None]:
        """Pin every declaration that is met inside."""
        outer = self._pin_everything
        self._pin_everything = outer or (reason and f"{reason} ({self.program.text.place(offset)})")
        yield
        self._pin_everything = outer

    def join(self, indices: Iterable[int]) -> None:
        first, *others = indices
        for other in others:
            self.program.aliases.append((first, other))
            self.neighbours.flows(first, other)
            self.neighbours.flows(other, first)

    def alias(self, pointer: Node, type_: Type, home: int | None) -> None:
        """A pointer's value becomes one of `type_` that points into `home`."""
        offset = pointer.span.start
        if (pointer.type.base, pointer.type.record) != (type_.base, type_.record):
            before, after = self._held_in(pointer.home, pointer.type), self._held_in(home, type_)
            reasons = dict.fromkeys(after, f"its bits are reinterpreted from {self._describe(pointer.type)}")
            reasons |= dict.fromkeys(before, f"its bits are reinterpreted as {self._describe(type_)}")
            self.pin_views(reasons, offset, (pointer.type.base, type_.base))
        elif pointer.home is not None and home is not None:
            self._point(pointer, pointer.home, type_, home)
        elif type_.has_format and (named := pointer.home if home is None else home) is not None:
            self.pin(named, "it shares memory with something of a fixed type", offset)
            self.copies.share_with_unnamed([named], offset)

    def _held_in(self, home: int | None, type_: Type) -> set[int]:
        return self.program.fields_of(type_) if home is None else {home}

    def _point(self, pointer: Node, source: int, type_: Type, home: int) -> None:
        if type_.depth > 1:  # what is stored through it flows back
            self.join((home, source))
            return
        self.program.aliases.append((home, source))
        if type_.lanes > pointer.type.lanes:
            self.neighbours.roams(pointer)
        elif type_.lanes == pointer.type.lanes:  # a narrower pointer is one into the vector
            self.neighbours.flows(source, home)

    def _describe(self, type_: Type) -> str:
        return type_.element if type_.record is None else self.program.records[type_.record].name
