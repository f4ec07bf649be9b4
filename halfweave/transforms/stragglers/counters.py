"""Work out what a loop's counters would be if it ran to its bound, for a cut that ends as if it had."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from halfweave.core.formats import INTEGERS
from halfweave.source.dependence import declares
from halfweave.source.dependence.control_flow import Control
from halfweave.source.tree import Term, Variable

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
# How far past its bound a counter ends, by the loop's comparison and the counter's step.
_OVERSHOOT = {("<", 1): 0, ("<=", 1): 1, (">", -1): 0, (">=", -1): -1, ("!=", 1): 0, ("!=", -1): 0}


class _End(NamedTuple):
    """The value that a counter has once a test of the loop has failed."""

    counter: Variable
    value: str


def running_out(loop: Control, left: str) -> str | None:
    """Return statements for the start of an iteration that move the counters to their ends, and may declare `left`.

    There are none if the loop has no bound, or no counter that is seen after it.
    """
    repeated = loop.term.parts[1:] if loop.term.kind == "for" else loop.term.parts
    changes = Counter(_changed_variable(term) for part in repeated for term in part.walk())
    tests = [test for test in _operands(loop.condition, "&&") if test.kind == "binary" and test.name in _MIRRORED]
    steps = _counters(loop, tests, changes)
    ends = [end for test in tests for end in _ends(loop, test, steps, changes)]
    seen_after = [counter for counter in steps if not declares(loop.term.span, counter)]
    if not ends or not seen_after:
        return None
    if len(ends) == 1 and seen_after == [ends[0].counter]:
        return f"{ends[0].counter.name} = {ends[0].value};"

    remaining = _iterations_until(ends[0], steps)
    for end in ends[1:]:
        remaining = f"min({remaining}, {_iterations_until(end, steps)})"
    statements = [f"const long {left} = {remaining};"]
    for counter in seen_after:
        operator = "+=" if steps[counter] > 0 else "-="
        statements.append(f"{counter.name} {operator} {left};")
    return " ".join(statements)


def _iterations_until(end: _End, steps: dict[Variable, int]) -> str:
    if steps[end.counter] > 0:
        return f"(long){end.value} - {end.counter.name}"
    return f"(long){end.counter.name} - ({end.value})"


def _counters(loop: Control, tests: list[Term], changes: Counter[Variable | None]) -> dict[Variable, int]:
    """Return the integers that every iteration changes exactly once, with their steps of 1 or -1."""
    continues = (term.span.start for term in loop.body.walk() if term.kind == "continue")
    first_continue = min(continues, default=loop.body.span.end)
    always_run = [term for term in _operands(loop.body, ",") if term.span.start < first_continue]
    if loop.term.kind == "for":
        always_run += _operands(loop.term.parts[2], ",")
    always_run += [side.plain for test in tests for side in test.parts]

    steps = {}
    for term in always_run:
        step, variable = _step(loop, term), _changed_variable(term)
        if not step or variable is None or changes[variable] != 1:
            continue
        if variable.type in INTEGERS and not declares(loop.body.span, variable):
            steps[variable] = step
    return steps


def _ends(loop: Control, test: Term, steps: dict[Variable, int], changes: Counter[Variable | None]) -> Iterator[_End]:
    left, right = test.parts
    for counting, operator, bound in ((left, test.name, right), (right, _MIRRORED[test.name], left)):
        counter = counting.plain.variable or _changed_variable(counting.plain)
        if counter is None or counter not in steps or not _is_fixed(bound, changes):
            continue
        overshoot = _OVERSHOOT.get((operator, steps[counter]))
        if overshoot is None:
            continue
        # The test that fails steps such a counter once more.
        if loop.routine.text(counting.plain).endswith(("++", "--")):
            overshoot += steps[counter]
        value = loop.routine.text(bound)
        if bound.plain.kind not in ("variable", "constant"):
            value = f"({value})"
        if overshoot:
            value += f" + {overshoot}" if overshoot > 0 else f" - {-overshoot}"
        yield _End(counter, value)


def _is_fixed(bound: Term, changes: Counter[Variable | None]) -> bool:
    """Whether a bound is an integer that is the same in every iteration."""
    return bound.type in INTEGERS and not any(
        term.kind in ("call", "assignment") or (term.variable and changes[term.variable]) for term in bound.walk()
    )


def _operands(term: Term, operator: str) -> Iterator[Term]:
    """Take apart blocks, and chains of this operator."""
    term = term.bare
    if term.kind == "block" or (term.kind == "binary" and term.name == operator):
        for part in term.parts:
            yield from _operands(part, operator)
    else:
        yield term


def _changed_variable(term: Term) -> Variable | None:
    """A variable whose address is taken counts as changed."""
    return term.parts[0].root if term.kind == "assignment" or term.is_address else None


def _step(loop: Control, term: Term) -> int:
    """Return 1 or -1 for a term that adds this to a variable, and otherwise 0."""
    variable = term.parts[0].bare.variable if term.kind == "assignment" else None
    if variable is None:
        return 0
    name, written = variable.name, loop.routine.text(term).replace(" ", "")
    without_suffix = written.rstrip("uUlL")
    if written in (f"{name}++", f"++{name}") or without_suffix in (f"{name}+=1", f"{name}={name}+1"):
        return 1
    if written in (f"{name}--", f"--{name}") or without_suffix in (f"{name}-=1", f"{name}={name}-1"):
        return -1
    return 0
