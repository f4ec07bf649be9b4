"""A C header with the host's types for a variant's arguments, and conversions to and from them.

Its names are the same for every variant of a campaign, so a host that uses them needs no edit for the next one.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator

from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FLOAT, FORMATS, STORAGE_FORMATS, width
from halfweave.core.layouts import Layout, Leaf, Member
from halfweave.core.variants import Variant
from halfweave.problem.host.arguments import AddedArgument, Argument
from halfweave.report import fitted
from halfweave.report.coverage import Coverage

from .c_formats import c_type, conversion_code


def c_header(stem: str, variant: Variant, coverage: Coverage) -> str:
    """Return the header for a variant. `stem` is a C identifier that its own names start with."""
    writer, export = _Writer(stem), coverage.export
    added = export.added_arguments
    for argument in export.arguments:
        if argument.has_layout:
            writer.add(argument, coverage)
    launches = [writer.launch(kernel, added.get(kernel)) for kernel in export.source_of]
    notes = [
        f"The host's side of variant {variant.key}, by Halfweave. For C99 and C++.",
        *(argument.launch for argument in added.values()),
        *coverage.unmeasured,
        *fitted.for_host(variant),
        f"{coverage.heading}:",
        *(f"- {sentence}" for sentence in coverage.sentences),
    ]
    guard = f"HALFWEAVE_{stem.upper()}_HOST_H"
    parts = [
        _comment(notes),
        f"#ifndef {guard}\n#define {guard}",
        conversion_code(writer.formats),
        *launches,
        *writer.parts,
        "#endif\n",
    ]
    return "\n\n".join(parts)


def _identifier(kernel: str) -> str:
    """Several instantiations of one template have their arguments in their names."""
    return re.sub(r"\W+", "_", kernel.removesuffix(">"), flags=re.ASCII)


def _comment(paragraphs: Iterable[str]) -> str:
    """Return a C comment, which users' text in it can neither end nor put a trigraph into."""
    lines = []
    for paragraph in paragraphs:
        printable = "".join(char if char.isprintable() else " " for char in paragraph)
        lines += textwrap.wrap(re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable), 114)
    return "/* " + "\n   ".join(lines) + " */"


class _Writer:
    """Collects the header's part for each argument, and for each struct that those need."""

    def __init__(self, stem: str) -> None:
        self.parts: list[str] = []
        self.formats: set[str] = set()  # that the parts convert to and from
        self._stem = stem
        self._structs: dict[Layout, str] = {}
        self._names: set[str] = set()

    def launch(self, kernel: str, added: AddedArgument | None) -> str:
        """Every kernel gets a function for its launch size, so one host serves variants with and without vectors."""
        kernel = _identifier(kernel)
        size_function = self._unused(f"{kernel}_global_size")
        lanes = added.width if added else 1
        lines = [
            f"/* {kernel}: the global size to launch with in dimension 0, from the undivided size and the local size",
            "   there, which is 0 if the driver picks it. */",
            f"#define {kernel}_VECTOR_WIDTH {lanes}",
            f"static inline size_t {size_function}(size_t items, size_t local_size)",
            "{",
            f"    const size_t group = local_size ? local_size : 1, step = group * {kernel}_VECTOR_WIDTH;",
            "    return (items + step - 1) / step * group;",
            "}",
        ]
        if added:
            lines += [
                f"/* {kernel}, argument {added.position}: {added.name}, which is added; {added.host_change} */",
                f"#define {kernel}_ADDED_ARGUMENT {added.position}",
                f"typedef uint64_t {self._unused(f'{kernel}_added_argument')}_t;",
            ]
        return "\n".join(lines)

    def add(self, argument: Argument, coverage: Coverage) -> None:
        layout, parameter = argument.new.layout, argument.new
        self.formats |= {leaf.base for leaf in layout.leaves}
        if argument.rounded_to:
            self.formats.add(argument.rounded_to)
        element = self._struct(layout) if layout.is_struct else c_type(layout.leaves[0].base)
        name = self._unused(f"{_identifier(argument.kernel)}_{parameter.name}")
        what = "the value" if parameter.kind == "value" else "an element"
        which = f"argument {argument.position}" if parameter.is_argument else "variable"
        note = f"{argument.kernel}, {which}: {what} of {parameter.name}, {layout.name}."
        if argument.buffers:
            note += f" Buffer: {', '.join(argument.buffers)}."
        if argument.kernel in coverage.unlaunched:
            note += " Not measured."
        if coverage.misfits(argument):
            note += f" The host must {coverage.host_change(argument)}."
        lines = [_comment([note])]
        if lanes := _lanes(layout):
            lines.append(f"typedef struct {{ {element} s{lanes}; }} {name}_t;")
        else:
            lines.append(f"typedef {element} {name}_t;")
        if not layout.is_struct:
            lines += _conversions(name, layout.leaves[0], argument.rounded_to)
        if not layout.is_struct and parameter.kind == "buffer":
            lines += _array_conversions(name, layout)
        self.parts.append("\n".join(lines))

    def _unused(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._names:
            number += 1
            name = f"{wanted}_{number}"
        self._names.add(name)
        return name

    def _struct(self, layout: Layout) -> str:
        """Padding is written out, so the host's own rules for alignment play no part."""
        if layout in self._structs:
            return self._structs[layout]
        name = self._unused(f"{self._stem}_{layout.name}")
        # An array without elements has no C type, and takes no room.
        members = [member for member in layout.members if member.size]
        body = [f"    {line}" for line in self._members(members, layout.size)]
        lines = ["typedef struct {", *body, f"}} {name}_t;"]
        if not _is_aligned(layout):
            lines = ["#pragma pack(push, 1)", *lines, "#pragma pack(pop)"]
        checks = [f"sizeof({name}_t) == {layout.size}"]
        if members:
            checks.append(f"offsetof({name}_t, {members[-1].name}) == {members[-1].offset}")
        lines.append(f"typedef char {name}_matches_the_device[{' && '.join(checks)} ? 1 : -1];")
        for member in members:
            if not member.layout.is_struct:
                lines += _conversions(self._unused(f"{name}_{member.name}"), member.layout.leaves[0], None)
        self.parts.append("\n".join(lines))
        self._structs[layout] = f"{name}_t"
        return self._structs[layout]

    def _members(self, members: list[Member], size: int) -> Iterator[str]:
        end = 0
        for member in members:
            if member.offset > end:
                yield f"uint8_t padding_at_{end}[{member.offset - end}];"
            inner = member.layout
            type_ = self._struct(inner) if inner.is_struct else c_type(inner.leaves[0].base)
            lengths = "".join(f"[{length}]" for length in member.lengths)
            yield f"{type_} {member.name}{lengths}{_lanes(inner)}; /* at {member.offset} */"
            end = member.offset + member.size
        if size > end:
            yield f"uint8_t padding_at_{end}[{size - end}];"


def _lanes(layout: Layout) -> str:
    """A vector is an array on the host. In OpenCL, one of three takes the room of four."""
    is_vector = not layout.is_struct and layout.leaves[0].lanes > 1
    return f"[{layout.size // width(layout.leaves[0].base)}]" if is_vector else ""


def _is_aligned(layout: Layout) -> bool:
    """Whether each number in an array of this struct lies at a multiple of its size."""
    for leaf in layout.leaves:
        if any(distance % width(leaf.base) for distance in (layout.size, leaf.offset, *leaf.strides)):
            return False
    return True


def _encoding(leaf: Leaf) -> str:
    """The further arguments of a fitted format's functions."""
    return f", {leaf.encoding.scale!r}, {leaf.encoding.offset!r}" if leaf.encoding else ""


def _limits(name: str, leaf: Leaf) -> list[str]:
    if leaf.encoding is None:
        return []
    low, high = FITTED_FORMATS[leaf.base].limits(leaf.encoding)
    return [f"#define {name}_LOWEST ({low!r})", f"#define {name}_HIGHEST ({high!r})"]


def _conversions(name: str, leaf: Leaf, rounded_to: str | None) -> list[str]:
    base, encoding = leaf.base, _encoding(leaf)
    if base not in FORMATS:
        return []
    type_ = c_type(base)
    if FORMATS[base].is_storage_only:
        narrowed, widened = f"halfweave_{base}_from_double(x{encoding})", f"halfweave_{base}_to_double(x{encoding})"
    elif rounded_to in STORAGE_FORMATS:
        narrowed, widened = f"({type_})halfweave_{rounded_to}_to_double(halfweave_{rounded_to}_from_double(x))", "x"
    else:
        narrowed, widened = f"({type_})x", "x"
    return [
        *_limits(name, leaf),
        f"static inline {type_} {name}_from_double(double x) {{ return {narrowed}; }}",
        f"static inline double {name}_to_double({type_} x) {{ return {widened}; }}",
    ]


def _array_conversions(name: str, layout: Layout) -> list[str]:
    """`count` is of elements. The host's array has the same lanes, so four numbers for a vector of three."""
    base, encoding = layout.leaves[0].base, _encoding(layout.leaves[0])
    if base not in FORMATS:
        return []
    type_, lanes = c_type(base), layout.size // width(base)
    numbers = "count" if lanes == 1 else f"{lanes} * count"
    lines = []
    for host in (DOUBLE, FLOAT):
        if base == host:
            inward = outward = f"memcpy(to, from, count * sizeof({name}_t))"
        elif base == DOUBLE:
            inward = f"halfweave_float_to_doubles((double *)to, from, {numbers})"
            outward = f"halfweave_float_from_doubles(to, (const double *)from, {numbers})"
        else:
            inward = f"halfweave_{base}_from_{host}s(({type_} *)to, from, {numbers}{encoding})"
            outward = f"halfweave_{base}_to_{host}s(to, (const {type_} *)from, {numbers}{encoding})"
        lines += [
            f"static inline void {name}_from_{host}s({name}_t *to, const {host} *from, size_t count) {{ {inward}; }}",
            f"static inline void {name}_to_{host}s({host} *to, const {name}_t *from, size_t count) {{ {outward}; }}",
        ]
    return lines
