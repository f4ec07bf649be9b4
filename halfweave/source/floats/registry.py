"""Enter declarations and types into a Program, and pin those that must keep their format."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from halfweave.source.program import Declaration, Node, Program, Role, Struct, Type
from halfweave.source.tree import ARRAY, CType, Declared, Field, Function, Record, Term, Variable

from .byte_pointers import BytePointers
from .copies import Copies, reinterpret

Named = Declared | Field


class Registry:
    """Numbers a program's declarations, and notes which of them the current statement touches."""

    def __init__(self, program: Program, byte_pointers: BytePointers) -> None:
        self.program = program
        self.byte_pointers = byte_pointers
        self.touched: set[int] = set()  # by the statement that is being analysed
        self.copies = Copies(program)
        self._indices: dict[Named, int] = {}
        self._records: dict[Record, int] = {}
        self._types: dict[CType, Type] = {}
        self._pin_everything: str | None = None
        self._first_at: dict[tuple[int, Role, Type], int] = {}  # by where it is written

    def type_of(self, ctype: CType) -> Type:
        if ctype not in self._types:
            self._types[ctype] = self._reduced(ctype)
        return self._types[ctype]

    def stands_for(self, pointer: Term | Named) -> Type | None:
        """Return the type that a pointer to bytes is taken for, if it only ever leads to one format."""
        format_ = self.byte_pointers.formats.get(pointer) if isinstance(pointer, Term | Variable) else None
        return Type(format_, depth=1) if format_ else None

    def _reduced(self, ctype: CType) -> Type:
        if ctype.points:
            inner = self.type_of(ctype.pointee)
            return inner._replace(depth=inner.depth + 1)
        if ctype.record:
            return Type("struct", record=self._record(ctype.record))
        if ctype.kind in ("scalar", "vector"):
            return Type(ctype.base, ctype.lanes)
        return Type(ctype.kind)

    def _record(self, record: Record) -> int:
        if record not in self._records:
            records = self.program.records
            index = self._records[record] = len(records)
            name = record.name if record.name.isidentifier() else "struct"
            records.append(Struct(name, ()))  # a field may point to its own struct
            records[index] = Struct(name, tuple(self.declare(field, Role.FIELD, name) for field in record.fields))
            if record.is_union:
                members = self.program.fields_of(Type("struct", record=index))
                self.pin_views(dict.fromkeys(members, "it is in a union"), record.offset)
        return self._records[record]

    def declare(self, named: Named, role: Role, owner: str | None, *, listed: bool = True) -> int:
        type_, held = self.stands_for(named) or self.type_of(named.ctype), named.ctype.held
        if named not in self._indices:
            declaration = Declaration(
                name="return" if role is Role.RETURN else named.name,
                role=role,
                owner=owner,
                type=type_,
                offset=named.offset,
                space=held.space,
                const=held.is_const or held.is_read_only,
                array=named.ctype.kind == ARRAY,
                as_bytes=self.stands_for(named) is not None,
                is_reference=named.ctype.is_reference,
                listed=listed and (bool(named.name) or not self.program.frontend.is_cxx),
            )
            self._indices[named] = self.add(declaration)
        return self.touch(self._indices[named])

    def add(self, declaration: Declaration) -> int:
        program, index = self.program, len(self.program.declarations)
        line = program.text.line_at(declaration.offset)
        if program.frontend.is_cxx and declaration.type.has_format:
            # The instantiations of a template have one text, and so one format for each declaration in it.
            first = self._first_at.setdefault((declaration.offset, declaration.role, declaration.type), index)
            if first != index:
                program.aliases.append((first, index))
                declaration = replace(declaration, listed=False)
        program.declarations.append(replace(declaration, source=program.number, line=line))
        return self.touch(index)

    def note_deduced(self, index: int) -> None:
        self.program.declarations[index] = replace(self.program.declarations[index], is_deduced=True)

    def declare_signature(self, function: Function) -> tuple[int, list[int]]:
        """Return its result and its parameters. In C++, a call can be met before the function itself."""
        listed = function.is_definition
        result = self.declare(function, Role.RETURN, function.name, listed=listed)
        return result, [
            self.declare(named, Role.PARAMETER, function.name, listed=listed) for named in function.parameters
        ]

    def index_of(self, named: Named | None) -> int | None:
        """Return None for what the language itself declares."""
        if isinstance(named, Field):
            self._record(named.record)
        return None if named is None else self._indices.get(named)

    def find(self, named: Named | None) -> int | None:
        """Return the index of what the current statement names, and note that it does."""
        index = self.index_of(named)
        return None if index is None else self.touch(index)

    def touch(self, index: int) -> int:
        if self.program.declarations[index].type.has_format:
            self.touched.add(index)
            if self._pin_everything:
                self.program.pins.setdefault(index, self._pin_everything)
        return index

    def pin(self, index: int | None, reason: str, offset: int, advice: str = "") -> None:
        if index is not None:
            self.program.pins.setdefault(index, self._with_place(reason, offset) + (f"; {advice}" if advice else ""))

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
        """With a reason, pin every declaration that is touched inside. The outermost reason counts."""
        outer = self._pin_everything
        if reason and not outer:
            self._pin_everything = self._with_place(reason, offset)
        yield
        self._pin_everything = outer

    def _with_place(self, reason: str, offset: int) -> str:
        return f"{reason} ({self.program.text.place(offset)})"
