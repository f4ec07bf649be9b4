"""What a host has to pass to the kernels of a woven program."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from halfweave.core.formats import NUMBERS
from halfweave.core.layouts import Layout, Member, Parameter
from halfweave.source import libclang
from halfweave.source.libclang import Kind
from halfweave.source.registry import ARRAYS
from halfweave.source.text import from_bytes

from .weaving import Woven

_BYTES = Layout.of("uchar")


def interface_of(woven: Woven) -> dict[str, tuple[Parameter, ...]]:
    reader = _Reader(woven)
    return {
        name: tuple(reader.parameter(name, position, index) for position, index in enumerate(kernel.parameters))
        for name, kernel in woven.program.kernels.items()
    }


class _Reader:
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
            written = self._woven_parameters[kernel][position].type.get_canonical()
            layout = self._struct(written.get_pointee() if type_.depth else written, type_.record)
        if type_.depth:
            const = declaration.const or declaration.space == "constant"
            return Parameter(
                name,
                "local" if declaration.space == "local" else "buffer",
                index,
                layout,
                const,
                declaration.space,
            )
        narrowed = self._base(index) if index in self._woven.passed_as else None
        return Parameter(name, "value", index, layout, narrowed_to=narrowed)

    def _base(self, index: int) -> str:
        base = self._woven.formats.get(index) or self._program.declarations[index].type.base
        return base if base in NUMBERS else "uchar"  # bool, and what a `void *` points to

    @cached_property
    def _woven_parameters(self) -> dict[str, list[Any]]:
        """Clang lays the structs out, so that `packed`, `aligned` and `#pragma pack` all count."""
        program, path = self._program, "/halfweave/woven.cl"
        texts = {path: program.device_macros + from_bytes(self._woven.standalone())}
        unit = libclang.parse(path, [*libclang.OPENCL, *program.options.flags], texts)
        return {
            cursor.spelling: list(cursor.get_arguments())
            for cursor in libclang.own_cursors(unit)
            if cursor.kind == Kind.FUNCTION_DECL
        }

    def _struct(self, record: Any, number: int) -> Layout:
        members = tuple(self._members(record, number))
        return Layout.of_struct(self._program.records[number].name, max(record.get_size(), 1), members)

    def _members(self, record: Any, number: int) -> Iterator[Member]:
        fields = list(zip(record.get_fields(), self._program.records[number].fields, strict=True))
        if fields and record.get_declaration().kind == Kind.UNION_DECL:
            fields = [max(fields, key=lambda pair: pair[0].type.get_size())]
        for field, index in fields:
            declaration, written = self._program.declarations[index], field.type.get_canonical()
            lengths, offset = [], field.get_field_offsetof() // 8
            while written.kind in ARRAYS:
                lengths.append(max(written.get_array_size(), 0))
                written = written.get_array_element_type().get_canonical()
            if declaration.type.depth > len(lengths):
                continue  # a pointer means nothing to the host
            if declaration.type.record is None:
                layout = Layout.of(self._base(index), declaration.type.lanes)
            else:
                layout = self._struct(written, declaration.type.record)
            if declaration.name.isidentifier():
                yield Member(declaration.name, offset, tuple(lengths), layout)
            else:  # an anonymous struct or union lends its fields to the one around it
                yield from (replace(inner, offset=offset + inner.offset) for inner in layout.members)
