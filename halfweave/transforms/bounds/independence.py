"""Find out whether a campaign's accesses are the same whatever its floating-point values are."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from halfweave.campaign import steps
from halfweave.campaign.plan import Plan
from halfweave.core.formats import FORMATS
from halfweave.core.garbage import collector_paused
from halfweave.source.builtins import BuiltinKind
from halfweave.source.dependence import Dependence, Held, declares
from halfweave.source.dependence.control_flow import Routine
from halfweave.source.sources import Sources
from halfweave.source.tree import ARRAY, POINTER, Term

_FLOATS = "floats"  # the node that stands for all that a variant changes


@collector_paused()
def accesses_ignore_floats(sources: Sources, plan: Plan) -> bool:
    """Whether no address, no branch or loop around an access, and no step of the host's can depend on one."""
    if any(program.doubts or re.search(r"\?\s*:", program.text.expanded) for program in sources.programs):
        return False
    buffers = defaultdict(list)
    for name, parameters in plan.parameters.items():
        for parameter in parameters:
            buffers[parameter.declaration].append(name)
    dependence = Dependence(sources, plan.kernels, buffers, origins=_float_origins)
    if dependence.first_opaque:
        return False
    changing = _changing(dependence, plan)
    if any(Held(name) in changing for name in _names_read(plan.steps)):
        return False
    for routine in dependence.routines.values():
        for term in routine.function.body.walk():
            if _is_not_followed(routine, term):
                return False
            parts = _address_parts(dependence, routine, term)
            if parts is not None:
                nodes = [source.node for part in parts for source in dependence.sources(routine, part)]
                if not changing.isdisjoint([*nodes, *dependence.governors(routine, term)]):
                    return False
    return True


def _float_origins(routine: Routine, term: Term) -> list[Hashable]:
    # A size follows the formats, and what is written to an image is not followed.
    changes = term.is_floating or term.kind == "size" or routine.builtin_kind(term) is BuiltinKind.IMAGE_READ
    return [_FLOATS] if changes else []


def _changing(dependence: Dependence, plan: Plan) -> set[Hashable]:
    """Return all that can depend on a floating-point value, also by way of the host's copies."""
    with_floats = (
        name for name, input_ in plan.inputs.items() if any(leaf.base in FORMATS for leaf in input_.layout.leaves)
    )
    starts: set[Hashable] = {_FLOATS, *map(Held, with_floats)}
    while True:
        reached = dependence.reach(starts)
        # A copy names two buffers, which swaps may have exchanged with others.
        copied = {Held(name) for name in plan.handled} if _copies_from(plan, reached) else set()
        if copied <= reached:
            return reached
        starts = reached | copied


def _copies_from(plan: Plan, changing: set[Hashable]) -> bool:
    return any(Held(copy.source) in changing for copy in plan.copies)


def _names_read(body: Sequence[steps.Step]) -> Iterator[str]:
    for step in body:
        if isinstance(step, steps.Let):
            yield from (name for _, expression in step.values for name in expression.names)
        if isinstance(step, steps.While):
            yield from step.condition.names
        if isinstance(step, steps.For | steps.While):
            yield from _names_read(step.steps)


def _is_not_followed(routine: Routine, term: Term) -> bool:
    """Whether it is a cast of a pointer, whose elements may change size, or a store to a variable at program scope."""
    if term.kind == "cast" and term.parts:
        return any(part.type in (POINTER, ARRAY) for part in (term, term.parts[-1]))
    root = term.parts[0].root if term.kind == "assignment" else None
    return root is not None and root.position is None and not declares(routine.function.body.span, root)


def _address_parts(dependence: Dependence, routine: Routine, term: Term) -> Sequence[Term] | None:
    """Return what decides where it reads or writes, or None if it is no access."""
    if term.kind == "element":  # also of a vector, whose own value is no part of the address
        return [part for part in term.parts if not part.is_floating]
    pointers = [part for part in term.parts if part.type in (POINTER, ARRAY)]
    if term.is_access:
        return term.parts if pointers else None
    if term.kind != "call" or (routine.program.number, term.name) in dependence.routines:
        return None
    kind = routine.builtin(term).kind
    if kind in (BuiltinKind.IMAGE_READ, BuiltinKind.IMAGE_WRITE):
        return term.parts[1:2]
    if not pointers or kind is BuiltinKind.PRINT:
        return None
    if kind in (BuiltinKind.LOAD, BuiltinKind.STORE):
        return term.parts[-2:]
    return term.parts if kind is BuiltinKind.COPY else pointers
