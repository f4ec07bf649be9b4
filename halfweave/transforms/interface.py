"""Work out what a host has to pass to the kernels of a woven program."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from halfweave.core.formats import FITTED_FORMATS, NUMBERS
from halfweave.core.layouts import Layout, Member, Parameter
from halfweave.source.text import from_bytes
from halfweave.source.tree import CType, Function, SyntaxTree, Variable

from .woven import Woven

_BYTES = Layout.of("uchar")


def interface_of(woven: Woven) -> dict[str, tuple[Parameter, ...]]:
    layouts = _Layouts(woven)
    return {
        name: (
            *(layouts.parameter(name, position, index) for position, index in enumerate(kernel.parameters)),
            *map(layouts.variable, woven.program.set_by_launch.get(name, ())),
        )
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
            layout = self._number(index, self._woven.passed_as.get(index))
        else:
            layout = self._struct(self._woven_parameters[kernel][position].ctype.innermost, type_.record)
        if not type_.depth:
            narrowed = self._base(index) if index in self._woven.passed_as else None
            return Parameter(name, "value", index, layout, narrowed_to=narrowed)
        space = declaration.space
        const = declaration.const or space == "constant"
        return Parameter(name, "local" if space == "local" else "buffer", index, layout, const, space)

    def variable(self, index: int) -> Parameter:
        """Describe an `extern __shared__` array, or a variable that the host fills."""
        declaration = self._program.declarations[index]
        name, type_, space = declaration.name, declaration.type, declaration.space
        if type_.record is None:
            layout = self._number(index)
        else:
            layout = self._struct(self._woven_variables[declaration.owner, name].ctype.innermost, type_.record)
        if space == "local":
            return Parameter(name, "local", index, layout, space=space, symbol=name)
        symbol = next(symbol for symbol, bound in self._program.symbols.items() if bound == index)
        variables = (declared for declared in self._program.tree.declarations if isinstance(declared, Variable))
        lengths = next(variable.lengths for variable in variables if variable.symbol == symbol)
        const = declaration.const or space == "constant"
        return Parameter(name, "buffer", index, layout, const, space, symbol=symbol, lengths=lengths)

    def _number(self, index: int, passed_as: str | None = None) -> Layout:
        lanes, padded = self._program.declarations[index].type.lanes, self._program.frontend.pads_three_lanes
        fitted = self._woven.fitted.get(index)
        encoding = fitted.encoding if fitted else None
        return Layout.of(passed_as or self._base(index), lanes, padded=padded, encoding=encoding)

    def _base(self, index: int) -> str:
        base = self._woven.formats.get(index) or self._program.declarations[index].type.base
        return base if base in NUMBERS or base in FITTED_FORMATS else "uchar"  # bool, and what a `void *` points to

    @cached_property
    def _woven_tree(self) -> SyntaxTree:
        """The parser lays the structs out, so that `packed`, `aligned` and `#pragma pack` all count."""
        return self._program.parse_woven(from_bytes(self._woven.standalone()))

    @cached_property
    def _woven_parameters(self) -> dict[str, list[Variable]]:
        return {function.name: function.parameters for function in self._woven_tree.functions}

    @cached_property
    def _woven_variables(self) -> dict[tuple[str | None, str], Variable]:
        """Those outside private memory, by their function and their name."""
        variables: dict[tuple[str | None, str], Variable] = {}
        for declared in self._woven_tree.declarations:
            if isinstance(declared, Variable):
                variables[None, declared.name] = declared
            elif isinstance(declared, Function) and declared.is_definition:
                inside = (term.variable for term in declared.body.walk_all() if term.variable)
                variables |= {(declared.name, found.name): found for found in inside if found.is_sized_by_launch}
        return variables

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
                layout = self._number(index)
            else:
                layout = self._struct(element, declaration.type.record)
            offset = record.byte_offsets[field]
            if declaration.name.isidentifier():
                yield Member(declaration.name, offset, tuple(max(length, 0) for length in field.ctype.lengths), layout)
            else:  # an anonymous struct or union lends its fields to the one around it
                yield from (replace(inner, offset=offset + inner.offset) for inner in layout.members)
