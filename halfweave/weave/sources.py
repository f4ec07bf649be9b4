"""A campaign's source files, which are compiled separately and share their sites."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from .tree import Declaration, Function, Program, Record, Role, Type


@dataclass(frozen=True)
class Sources:
    programs: tuple[Program, ...]

    @property
    def declarations(self) -> list[Declaration]:
        return self.programs[0].declarations

    @property
    def records(self) -> list[Record]:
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
    def kernels(self) -> dict[str, Function]:
        return {name: kernel for program in self.programs for name, kernel in program.kernels.items()}

    def fields_of(self, type_: Type) -> set[int]:
        return self.programs[0].fields_of(type_)

    def field_at(self, declaration: int, path: Sequence[str]) -> int | None:
        """The field that these names lead to, from a struct's declaration on."""
        if not path:
            return declaration
        record = self.declarations[declaration].type.record
        for field in () if record is None else self.records[record].fields:
            name = self.declarations[field].name
            # An anonymous struct lends its fields to the one around it.
            rest = path[1:] if name == path[0] else None if name.isidentifier() else path
            if rest is not None and (found := self.field_at(field, rest)) is not None:
                return found
        return None

    def kind_of(self, type_: Type) -> Hashable:
        """Equal for types that can view the same buffer, also when different sources declare them."""
        if type_.record is None:
            return type_.base
        record = self.records[type_.record]
        fields = (self.declarations[index] for index in record.fields)
        return record.name, tuple((field.name, field.type._replace(record=None)) for field in fields)

    @cached_property
    def repeats(self) -> dict[int, int]:
        """Declarations that an earlier source has too, by a shared header or as the same struct."""
        if len(self.programs) == 1:
            return {}
        record_of = {field: index for index, record in enumerate(self.records) for field in record.fields}
        namesakes: dict[Hashable, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, entry in enumerate(self.declarations):
            if entry.role is Role.FIELD:
                where = self.kind_of(Type("struct", record=record_of[index]))
            else:
                where = (entry.place, entry.owner, entry.role)
            if entry.type.has_format and entry.role is not Role.CAST:
                namesakes[where, entry.name, entry.type][entry.source].append(index)
        return {
            again: first
            for firsts, *others in (by_source.values() for by_source in namesakes.values())
            for other in others
            for first, again in zip(firsts, other, strict=False)
        }

    def used_by(self, kernels: Collection[str]) -> set[int]:
        """The declarations that these kernels, and the functions that they call, have to do with."""
        used: set[int] = set()
        for program in self.programs:
            for function in program.reached_from(program.kernels.keys() & kernels):
                used |= function.touches
                for parameter in function.parameters:
                    used |= self.fields_of(self.declarations[parameter].type)
        return used
