"""Keep sums into global memory in private variables while their loops run."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from halfweave.core.formats import DOUBLE
from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.text import Rope, Span
from halfweave.source.tree import Program, Sum
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.precision.values import Converter, Value


class NamedSum(NamedTuple):
    program: Program
    sum: Sum


def named_sums(kernels: ParsedKernels) -> dict[str, NamedSum]:
    sums = kernels.sites.private_sums(kernels.sources, kernels.launched if kernels.plan else None)
    return {name: NamedSum(kernels.sources.programs[number], sum_) for name, (number, sum_) in sums.items()}


class SumEdits:
    def __init__(self, program: Program, retyped: Mapping[int, str], sums: Mapping[Sum, str], prelude: Prelude) -> None:
        self.held: dict[Span, Value] = {}
        self._text = program.text
        self._loops: dict[Span, list[tuple[Sum, Rope, Rope]]] = defaultdict(list)
        converter = Converter(program.text, prelude)
        for sum_, format_ in sums.items():
            pointer = program.declarations[sum_.home]
            stored, lanes = retyped.get(sum_.home, pointer.type.base), pointer.type.lanes
            name, element = f"{prelude.prefix}{pointer.name}_sum", sum_.accesses[0]
            variable = Value([name], format_, lanes, reached=format_ != pointer.type.base)
            self.held |= dict.fromkeys(sum_.accesses, variable)
            if format_ == DOUBLE:
                prelude.enable_double()
            first = converter.convert(Value([element], stored, lanes), format_).rope
            load: Rope = [f" {prelude.type(format_, lanes)} {name} = ", *first, ";"]
            store: Rope = [element, " = ", *converter.convert(variable, stored).rope, "; "]
            self._loops[sum_.opening].append((sum_, load, store))

    def edits(self) -> list[tuple[Span, Rope]]:
        """A loop that never runs must not touch the element, so its condition is tested once beforehand."""
        edits: list[tuple[Span, Rope]] = []
        for opening, sums in self._loops.items():
            loop, line_break = sums[0][0], self._text.line_break_at(opening.start)
            start: Rope = [
                "if (",
                loop.condition,
                ") {",
                *(piece for _, load, _ in sums for piece in load),
                line_break,
            ]
            if loop.semicolon is None:
                edits.append((opening, ["{ ", *start, opening]))
            else:
                edits += [(opening, ["{ "]), (loop.semicolon, ["; ", *start, "for (;"])]
            edits.append(
                (
                    loop.last,
                    [loop.last, line_break, *(piece for _, _, store in sums for piece in store), "} }"],
                )
            )
        return edits
