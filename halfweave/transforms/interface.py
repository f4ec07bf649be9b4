"""Work out what a host has to pass to the kernels of a woven program."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from halfweave.core.formats import NUMBERS
from halfweave.core.layouts import Layout, Member, Parameter
from halfweave.source.text import from_bytes
from halfweave.source.tree import CType, Variable

from .woven import Woven

_BYTES = Layout.of("uchar")


def interface_of(woven: Woven) -> dict[str, tuple[Parameter, ...]]:
    layouts = _Layouts(woven)
    return {
        name: tuple(layouts.parameter(name, position, index) for position, index in enumerate(kernel.parameters))
        for name, kernel in woven.program.kernels.items()
    }


class _Layouts:
    """Formats come from the variant, and the offsets in structs from the woven text."""

    def __init__(self, woven: Woven) -> None:
        self._woven = woven
        self._program = woven.program

    def parameter(self, kernel: str, position: int, index: int) -> Parameter:
        declaration = self._program.declarations[index]
        name, type_ = declaration.name, declaration.type
        if type_.base == "image":
            return Parameter(name, "image", index, _BYTES, declaration.const)
        if type_.base == "sampler":
            return Parameter(name, "sampler", index, _BYTES)
        if type_.record is None:
            layout = Layout.of(self._woven.passed_as.get(index) or self._base(index), type_.lanes)
        else:
            layout = self._struct(self._woven_parameters[kernel][position].ctype.innermost, type_.record)
        if not type_.depth:
            narrowed = self._base(index) if index in self._woven.passed_as else None
            return Parameter(name, "value", index, layout, narrowed_to=narrowed)
        space = declaration.space
        const = declaration.const or space == "constant"
        return Parameter(name, "local" if space == "local" else "buffer", index, layout, const, space)

    def _base(self, index: int) -> str:
        base = self._woven.formats.get(index) or self._program.declarations[index].type.base
        return base if base in NUMBERS else "uchar"  # bool, and what a `void *` points to

    @cached_property
    def _woven_parameters(self) -> dict[str, list[Variable]]:
        """The parser lays the structs out, so that `packed`, `aligned` and `#pragma pack` all count."""
        tree = self._program.parse_woven(from_bytes(self._woven.standalone()))
        return {function.name: function.parameters for function in tree.functions}

    def _struct(self, woven_type: CType, number: int) -> Layout:
        """`number` is that of the same struct in the original."""
        members = tuple(self._members(woven_type, number))
        return Layout.of_struct(self._program.records[number].name, max(woven_type.size, 1), members)

    def _members(self, woven_type: CType, number: int) -> Iterator[Member]:
        record = woven_type.record
        assert record is not None
        fields = list(zip(record.fields, self._program.records[number].fields, strict=True))
        if fields and record.is_union:
            fields = [max(fields, key=lambda pair: pair[0].ctype.size)]
        for field, index in fields:
            declaration, element = self._program.declarations[index], field.ctype.element
            if element.points:
                continue  # a pointer means nothing to the host
            if declaration.type.record is None:
                layout = Layout.of(self._base(index), declaration.type.lanes)
            else:
                layout = self._struct(element, declaration.type.record)
            offset = record.byte_offsets[field]
            if declaration.name.isidentifier():
                yield Member(declaration.name, offset, tuple(max(length, 0) for length in field.ctype.lengths), layout)
            else:  # an anonymous struct or union lends its fields to the one around it
                yield from (replace(inner, offset=offset + inner.offset) for inner in layout.members)
