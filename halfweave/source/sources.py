"""A campaign's source files, which are compiled separately and share their sites."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from .program import Declaration, FunctionSummary, Program, Role, Struct, Type


@dataclass(frozen=True)
class Sources:
    programs: tuple[Program, ...]

    @property
    def declarations(self) -> list[Declaration]:
        return self.programs[0].declarations

    @property
    def records(self) -> list[Struct]:
        return self.programs[0].records

    @property
    def pins(self) -> dict[int, str]:
        return self.programs[0].pins

    @property
    def aliases(self) -> list[tuple[int, int]]:
        return [*self.programs[0].aliases, *self.repeats.items()]

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file for program in self.programs for file in program.files))

    @cached_property
    def kernels(self) -> dict[str, FunctionSummary]:
        return {name: kernel for program in self.programs for name, kernel in program.kernels.items()}

    @cached_property
    def kernel_names(self) -> dict[str, str]:
        """The kernel that each name in a campaign means, where that is another."""
        return {written: name for program in self.programs for written, name in program.kernel_names.items()}

    def fields_of(self, type_: Type) -> set[int]:
        return self.programs[0].fields_of(type_)

    def field_at(self, declaration: int, path: Sequence[str]) -> int | None:
        """Return the field that these names lead to, from a struct's declaration on."""
        if not path:
            return declaration
        record = self.declarations[declaration].type.record
        field = None if record is None else self._fields_by_name[record].get(path[0])
        return None if field is None else self.field_at(field, path[1:])

    @cached_property
    def _fields_by_name(self) -> list[dict[str, int]]:
        def named(record: int) -> Iterator[tuple[str, int]]:
            for index in self.records[record].fields:
                field = self.declarations[index]
                if field.name.isidentifier():
                    yield field.name, index
                elif field.type.record is not None:  # an anonymous struct lends its fields to the one around it
                    yield from named(field.type.record)

        return [dict(named(record)) for record in range(len(self.records))]

    def kind_of(self, type_: Type) -> Hashable:
        """Return a key that is equal for types that can view the same buffer, even from different sources."""
        if type_.record is None:
            return type_.base
        record = self.records[type_.record]
        fields = (self.declarations[index] for index in record.fields)
        return record.name, tuple((field.name, field.type._replace(record=None)) for field in fields)

    @cached_property
    def repeats(self) -> dict[int, int]:
        """The declarations that an earlier source has too, by a shared header or as the same struct."""
        if len(self.programs) == 1:
            return {}
        record_of = {field: index for index, record in enumerate(self.records) for field in record.fields}
        namesakes: dict[Hashable, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, declaration in enumerate(self.declarations):
            if declaration.role is Role.FIELD:
                where = self.kind_of(Type("struct", record=record_of[index]))
            else:
                where = (declaration.place, declaration.owner, declaration.role)
            if declaration.type.has_format and declaration.role is not Role.CAST:
                namesakes[where, declaration.name, declaration.type][declaration.source].append(index)
        repeats: dict[int, int] = {}
        for by_source in namesakes.values():
            in_first_source, *in_later_sources = by_source.values()
            for repeated in in_later_sources:
                repeats.update(zip(repeated, in_first_source, strict=False))
        return repeats

    def used_by(self, kernels: Collection[str]) -> set[int]:
        """Return the declarations that these kernels, and the functions that they call, have to do with."""
        used: set[int] = set()
        types: set[Type] = set()
        for program in self.programs:
            for function in program.reached_from(program.kernels.keys() & kernels):
                used |= function.touches
                types.update(self.declarations[parameter].type for parameter in function.parameters)
        return used.union(*map(self.fields_of, types))
