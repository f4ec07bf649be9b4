"""Name the calls of built-ins that have another form: a cheaper one, or the exact one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from halfweave.source.program import MathCall, Program
from halfweave.source.sites import told_apart
from halfweave.source.text import Spans
from halfweave.transforms.kernels import ParsedKernels


class NamedCall(NamedTuple):
    program: Program
    call: MathCall

    @property
    def place(self) -> str:
        return self.program.text.place(self.call.name.start)


def calls_with_cheaper_forms(kernels: ParsedKernels) -> dict[str, NamedCall]:
    return _by_name(kernels, _rewritable_calls, always_with_line=False)


def inexact_calls(kernels: ParsedKernels) -> dict[str, NamedCall]:
    return _by_name(kernels, lambda program: program.inexact_calls, always_with_line=True)


def _rewritable_calls(program: Program) -> list[MathCall]:
    if program.doubts:
        return []
    statements = Spans(statement.use.node.span for statement in program.statements)
    return [call for call in program.math_calls if statements.any_holds(call.name)]


def _by_name(
    kernels: ParsedKernels, calls_in: Callable[[Program], Iterable[MathCall]], *, always_with_line: bool
) -> dict[str, NamedCall]:
    """Name the calls that a launched kernel gets to, as in `step.exp()`, with their lines where that is needed."""
    namesakes = defaultdict(list)
    for program in kernels.sources.programs:
        reached = {function.name for function in program.reached_from(program.kernels.keys() & kernels.launched)}
        reached -= {function.name for function in program.functions if function.shares_text}
        for call in sorted(set(calls_in(program)), key=lambda call: call.name):
            if call.function in reached:
                namesakes[f"{call.function}.{call.builtin}()"].append(NamedCall(program, call))
    named: dict[str, NamedCall] = {}
    for name, calls in namesakes.items():
        lines = [program.text.line_at(call.name.start).number for program, call in calls]
        named |= dict(zip(told_apart(name, lines, always=always_with_line), calls, strict=True))
    return named
