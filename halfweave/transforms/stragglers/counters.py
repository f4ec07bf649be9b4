"""What a loop's counters would be if it ran to its bound."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce

from halfweave.core.formats import INTEGERS
from halfweave.source.control_flow import Control
from halfweave.source.dependence import declares
from halfweave.source.terms import Term, Variable

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_BEYOND = {("<", 1): 0, ("<=", 1): 1, (">", -1): 0, (">=", -1): -1, ("!=", 1): 0, ("!=", -1): 0}


def running_out(loop: Control, left: str) -> str | None:
    """Statements for the start of a round, which may declare `left`. None with no bound, or no counter that is seen."""
    rounds = loop.term.parts[1:] if loop.term.kind == "for" else loop.term.parts
    changes = Counter(_changed(term) for part in rounds for term in part.walk())
    tests = [test for test in _members(loop.condition, "&&") if test.kind == "binary" and test.name in _MIRRORED]
    skipping = min((one.span.start for one in loop.body.walk() if one.kind == "continue"), default=loop.body.span.end)
    each_round = [
        *(term for term in _members(loop.body) if term.span.start < skipping),
        *(_members(loop.term.parts[2]) if loop.term.kind == "for" else ()),
        *(part.plain for test in tests for part in test.parts),
    ]
    steps = {
        variable: step
        for term in each_round
        if (step := _step(loop, term)) and (variable := _changed(term)) and changes[variable] == 1
        if variable.type in INTEGERS and not declares(loop.body.span, variable)
    }
    ends = [end for test in tests for end in _ends(loop, test, steps, changes)]
    if not (ends and (seen := [one for one in steps if not declares(loop.term.span, one)])):
        return None
    if [counter for counter, _ in ends] == seen[:1] == seen:
        return f"{seen[0].name} = {ends[0][1]};"
    remaining = (f"(long){end} - {one.name}" if steps[one] > 0 else f"(long){one.name} - ({end})" for one, end in ends)
    moves = (f"{one.name} {'+' if steps[one] > 0 else '-'}= {left};" for one in seen)
    return " ".join([f"const long {left} = {reduce('min({}, {})'.format, remaining)};", *moves])


def _ends(
    loop: Control, test: Term, steps: dict[Variable, int], changes: Counter[Variable | None]
) -> Iterator[tuple[Variable, str]]:
    """A counter, and its value once this test has failed."""
    for (own, bound), operator in ((test.parts, test.name), (test.parts[::-1], _MIRRORED[test.name])):
        counter = own.plain.variable or _changed(own.plain)
        is_fixed = bound.type in INTEGERS and not any(
            one.kind in ("call", "assignment") or (one.variable and changes[one.variable]) for one in bound.walk()
        )
        if counter and is_fixed and (beyond := _BEYOND.get((operator, steps.get(counter, 0)))) is not None:
            beyond += steps[counter] * loop.routine.text(own.plain).endswith(("++", "--"))
            text = loop.routine.text(bound)
            text = text if bound.plain.kind in ("variable", "constant") else f"({text})"
            yield counter, text + f" {'+' if beyond > 0 else '-'} {abs(beyond)}" * bool(beyond)


def _members(term: Term, operator: str = ",") -> Iterator[Term]:
    term = term.bare
    if term.kind == "block" or (term.kind, term.name) == ("binary", operator):
        for part in term.parts:
            yield from _members(part, operator)
    else:
        yield term


def _changed(term: Term) -> Variable | None:
    """One whose address is taken may be."""
    return term.parts[0].root if term.kind == "assignment" or (term.kind, term.name) == ("unary", "&") else None


def _step(loop: Control, term: Term) -> int:
    if term.kind != "assignment" or not (variable := term.parts[0].bare.variable):
        return 0
    name, written = variable.name, loop.routine.text(term).replace(" ", "")
    for sign, step in (("+", 1), ("-", -1)):
        by_one = written.rstrip("uUlL") in (f"{name}{sign}=1", f"{name}={name}{sign}1")
        if by_one or written in (name + 2 * sign, 2 * sign + name):
            return step
    return 0
