"""Find out what a campaign's accesses can depend on: floating-point values, other data, or only the launches."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from halfweave.campaign import steps
from halfweave.campaign.expressions import Expression
from halfweave.campaign.plan import Plan
from halfweave.core.formats import FORMATS
from halfweave.core.garbage import collector_paused
from halfweave.source.builtins import BuiltinKind
from halfweave.source.dependence import Dependence, Held, declares
from halfweave.source.dependence.control_flow import Routine
from halfweave.source.sources import Sources
from halfweave.source.tree import ARRAY, POINTER, Term

_FLOATS = "floats"  # the node that stands for all that a variant changes


class Independence(NamedTuple):
    """What is known not to decide any address, or any branch or loop around an access."""

    of_floats: bool = False  # which decide no step of the host's either, so all variants make the same accesses
    of_progress: bool = False  # every launch of one step makes the same accesses, in any formats
    of_data: bool = False  # and also on any inputs of the same shapes


def accesses_ignore_floats(sources: Sources, plan: Plan) -> bool:
    return independence_of(sources, plan).of_floats


@collector_paused()
def independence_of(sources: Sources, plan: Plan) -> Independence:
    if any(program.doubts or re.search(r"\?\s*:", program.text.expanded) for program in sources.programs):
        return Independence()
    buffers = defaultdict(list)
    for name, parameters in plan.parameters.items():
        for parameter in parameters:
            buffers[parameter.declaration].append(name)
    dependence = Dependence(sources, plan.kernels, buffers, origins=_float_origins)
    if dependence.first_opaque:
        return Independence()
    changing = _changing(dependence, plan)
    deciding: set[Hashable] = set()
    for routine in dependence.routines.values():
        for term in routine.function.body.walk():
            if _is_not_followed(routine, term):
                return Independence()
            parts = _address_parts(dependence, routine, term)
            if parts is not None:
                nodes: list[Hashable] = [source.node for part in parts for source in dependence.sources(routine, part)]
                nodes += dependence.governors(routine, term)
                if not changing.isdisjoint(nodes):
                    return Independence()
                deciding.update(nodes)
    of_floats = not any(Held(name) in changing for name in _names_read(plan.steps))
    if any(_varies(size, plan) for launch in plan.launches for size in _sizes_of(launch)):
        return Independence(of_floats)

    def decide_nothing(nodes: Iterable[Hashable]) -> bool:
        return deciding.isdisjoint(dependence.reach(nodes))

    stored_into = [Held(name) for name in plan.inputs if name in plan.handled or Held(name) in dependence.written]
    of_progress = decide_nothing([*stored_into, *_varying_parameters(dependence, plan)])
    return Independence(of_floats, of_progress, of_progress and decide_nothing(map(Held, plan.inputs)))


def _varies(expression: Expression, plan: Plan) -> bool:
    """Whether it can have several values in one pass."""
    return not expression.names <= plan.fixed_names


def _sizes_of(launch: steps.Launch) -> list[Expression]:
    of_local_memory = [argument.elements for argument in launch.arguments if isinstance(argument, steps.Local)]
    return [*launch.global_, *(launch.local or ()), *(launch.offset or ()), *of_local_memory]


def _varying_parameters(dependence: Dependence, plan: Plan) -> Iterator[Hashable]:
    kernels = {name: routine for (_, name), routine in dependence.routines.items() if routine.is_kernel}
    for launch in plan.launches:
        for argument, parameter in zip(launch.arguments, kernels[launch.kernel].function.parameters, strict=False):
            if isinstance(argument, list) and any(_varies(expression, plan) for _, _, expression in argument):
                yield from (parameter, Held(parameter))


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
        if isinstance(step, steps.Python):
            yield from step.reads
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
