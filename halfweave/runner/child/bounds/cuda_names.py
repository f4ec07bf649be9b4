"""Find the author's names and lines for the variables and the places in a CUDA variant's PTX."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from halfweave.backends.ptx import syntax
from halfweave.backends.ptx.bounds import Described, SourceLine
from halfweave.backends.ptx.syntax import SOURCE_NAME, Place
from halfweave.core.layouts import Parameter
from halfweave.source.program import Program
from halfweave.source.text import Rope, Span, Spans, from_bytes, splice_all
from halfweave.source.tree import ARRAY, Function, Variable
from halfweave.transforms.woven import Woven

_MARK = re.compile("\0(\\d+)\0")
_UNNAMED_LOCAL = "(a local array)"


def authors_lines(woven: Woven) -> dict[int, SourceLine]:
    """Where each line of the standalone text comes from, by its number. The prelude's lines are left out.

    The text is written once more, with its offset put at the start of each of the author's lines.
    """
    text = woven.program.text
    kept_whole = [*text.left_out, *(macro.span for macro in text.macros)]
    insides = Spans(Span(span.start + 1, span.end - 1) for span in kept_whole)
    offsets = {line.start for line in text.lines} | {span.end for span in kept_whole}
    points = [Span(offset, offset) for offset in offsets]
    marks: list[tuple[Span, Rope]] = [(at, [f"\0{at.start}\0"]) for at in points if not insides.any_holds(at)]
    marked = from_bytes(replace(woven, rope=splice_all(woven.rope, marks)).standalone())
    lines, latest = {}, None
    for number, content in enumerate(marked.split("\n"), 1):
        found = [text.line_at(int(offset)) for offset in _MARK.findall(content)]
        # A line that weaving added is that of what comes before it.
        latest = found[-1] if found else latest
        if latest:
            lines[number] = (latest.file, latest.number)
    return lines


class CudaNames:
    """Those of one kernel."""

    def __init__(
        self,
        program: Program,
        kernel: str,
        parameters: Sequence[Parameter],
        files: Mapping[int, str],
        lines: Mapping[int, SourceLine],
    ) -> None:
        """`files` are those that the PTX names, and `lines` is from `authors_lines`."""
        self._program = program
        self._kernel = kernel
        self._parameters = parameters
        self._own_files = {number for number, path in files.items() if PurePath(path).name == SOURCE_NAME}
        self._lines = lines

    @property
    def buffers(self) -> dict[int, Described]:
        return {
            position: Described(parameter.name, parameter.layout.size)
            for position, parameter in enumerate(self._parameters)
            if parameter.kind == "buffer" and parameter.is_argument
        }

    def line(self, places: Sequence[Place]) -> SourceLine:
        for place in places:
            if place.file in self._own_files and place.line in self._lines:
                return self._lines[place.line]
        start = self._program.text.line_at(self._functions[0].offset)
        return start.file, start.number

    def describe(self, variable: syntax.Variable, lines: Sequence[SourceLine], access_bytes: int) -> Described:
        if variable.space == "local":
            return Described(self._local_array_on(lines), access_bytes)
        if variable.space == "param":
            return Described(self._parameters[int(variable.name.rpartition("_")[2])].name, access_bytes)
        name = _written_name(variable.name)
        for parameter in self._parameters:
            if parameter.name == name and not parameter.is_argument and parameter.kind == _kind_of(variable):
                return Described(name, parameter.layout.size)
        counts = (math.prod(declared.ctype.lengths) for declared in self._variables if declared.name == name)
        count = next((count for count in counts if 0 < count <= variable.size and variable.size % count == 0), None)
        return Described(name, variable.size // count if count else access_bytes)

    def _local_array_on(self, lines: Sequence[SourceLine]) -> str:
        """The PTX has no names for these. It is the only one that there is, or that all of these lines name."""
        arrays = {own.name for own in self._variables if own.space == "private" and own.ctype.kind == ARRAY}
        if len(arrays) > 1:
            for words in filter(arrays.intersection, map(self._words_on, set(lines))):
                arrays = arrays & words
        return arrays.pop() if len(arrays) == 1 else _UNNAMED_LOCAL

    def _words_on(self, wanted: SourceLine) -> set[str]:
        text = self._program.text
        ends = [*(line.start for line in text.lines[1:]), len(text.expanded)]
        spans = (Span(line.start, end) for line, end in zip(text.lines, ends, strict=True) if line[1:] == wanted)
        return {word for span in spans for word in re.findall(r"\w+", text[span])}

    @cached_property
    def _functions(self) -> list[Function]:
        """The kernel, and then all others."""
        definitions = (function for function in self._program.tree.functions if function.is_definition)
        return sorted(definitions, key=lambda function: function.name != self._kernel)

    @cached_property
    def _variables(self) -> list[Variable]:
        """The kernel's own come first."""
        at_file_scope = (declared for declared in self._program.tree.declarations if isinstance(declared, Variable))
        return [*(variable for function in self._functions for variable in _variables_in(function)), *at_file_scope]


def _variables_in(function: Function) -> Iterator[Variable]:
    return (term.variable for term in function.body.walk_all() if term.variable and not term.variable.is_parameter)


def _kind_of(variable: syntax.Variable) -> str | None:
    """That of the parameter which could stand for it."""
    if variable.space == "shared":
        return None if variable.size else "local"
    return "buffer"


def _written_name(lowered: str) -> str:
    """The last part of a mangled name, such as `tile` in `_ZZ6reduceIfLi256EEvPT_E4tile_0`."""
    if not lowered.startswith("_Z"):
        return lowered
    for start in reversed(range(len(lowered))):
        length = re.match(r"[1-9]\d*(?=[A-Za-z_])", lowered[start:])
        if length:
            rest = lowered[start + length.end() :]
            name, after = rest[: int(length[0])], rest[int(length[0]) :]
            if len(name) == int(length[0]) and re.fullmatch(r"E?(_\d|__\d+_)?(\$.*)?", after):
                return name
    return lowered
