"""Name the sums into global memory, and write the variables that hold them while their loops run."""

from collections import defaultdict
from typing import NamedTuple

from halfweave.core.formats import DOUBLE
from halfweave.source.program import Program, Sum
from halfweave.source.text import Rope, Span
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.precision.conversions import Converter
from halfweave.transforms.values import Value
from halfweave.transforms.weaving import Weaving
from halfweave.transforms.wraps import Edits


class NamedSum(NamedTuple):
    program: Program
    sum: Sum


def named_sums(kernels: ParsedKernels) -> dict[str, NamedSum]:
    sums = kernels.sites.private_sums(kernels.sources, kernels.launched if kernels.plan else None)
    return {name: NamedSum(kernels.sources.programs[number], sum_) for name, (number, sum_) in sums.items()}


def hold_in_variables(weaving: Weaving) -> None:
    """Load each of the weaving's private sums before its loop, and store it afterwards."""
    program, prelude = weaving.program, weaving.prelude
    converter = Converter(program.text, prelude)
    # These three are by the loop's opening, since a loop can have several sums.
    first_sums: dict[Span, Sum] = {}
    loads: dict[Span, Rope] = defaultdict(list)
    stores: dict[Span, Rope] = defaultdict(list)
    for sum_, format_ in weaving.private_sums.items():
        pointer = program.declarations[sum_.home]
        lanes = pointer.type.lanes
        name, element = f"{prelude.prefix}{pointer.name}_sum", sum_.accesses[0]
        variable = Value([name], format_, lanes, reached=format_ != pointer.type.base)
        weaving.held_in_variables |= dict.fromkeys(sum_.accesses, variable)
        if format_ == DOUBLE:
            prelude.enable_double()
        stored = weaving.held_in(sum_.home, [element], lanes)
        start = converter.convert(stored, format_).rope
        first_sums.setdefault(sum_.opening, sum_)
        loads[sum_.opening] += [f" {prelude.type(format_, lanes)} {name} = ", *start, ";"]
        stores[sum_.opening] += [element, " = ", *converter.for_place(variable, stored).rope, "; "]
    for opening, sum_ in first_sums.items():
        weaving.edits += _around_loop(sum_, loads[opening], stores[opening], program.text.line_break_at(opening.start))


def _around_loop(sum_: Sum, loads: Rope, stores: Rope, line_break: str) -> Edits:
    """A loop that never runs must not touch the element, so its condition is tested once beforehand."""
    before: Rope = ["if (", sum_.condition, ") {", *loads, line_break]
    after: Rope = [sum_.last, line_break, *stores, "} }"]
    if sum_.semicolon is None:
        return [(sum_.opening, ["{ ", *before, sum_.opening]), (sum_.last, after)]
    # The first clause of a `for` loop has to run before that test.
    return [(sum_.opening, ["{ "]), (sum_.semicolon, ["; ", *before, "for (;"]), (sum_.last, after)]
