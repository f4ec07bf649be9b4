"""Check that no work-item of a kernel sees what another one writes.

Merging changes nothing but the order of different work-items' steps, which is then harmless.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from halfweave.core.graphs import connected, reachable
from halfweave.source.tree import ARRAY, POINTER, SCALARS, Declined, Function, SyntaxTree, Term, Variable

from .shapes import Shapes

SharedBuffers = Collection[tuple[int, int]]  # the positions of parameters that are given the same buffer


class _Access(NamedTuple):
    place: Term
    writes: bool
    reads: bool


def check_independence(tree: SyntaxTree, kernel: Function, shared: SharedBuffers, shapes: Shapes) -> None:
    """A buffer that is both read and written may be touched only at one element, of the work-item's own."""
    changing = _changing_variables(kernel.body)
    for accesses in _accesses_by_buffer(kernel, shared):
        written = next((access.place for access in accesses if access.writes), None)
        if written is None or not any(access.reads for access in accesses):
            continue
        own_address = _address(tree, _element_of(written))
        for access in accesses:
            element = _element_of(access.place)
            is_fixed = changing.isdisjoint(_variables_in(element))
            if not (is_fixed and shapes.is_contiguous(element) and _address(tree, element) == own_address):
                updated, used = tree.text(written.span, {}), tree.text(access.place.span, {})
                what = updated if used == updated else f"{updated}, and uses {used}"
                raise Declined(f"it updates {what}, which other work-items may do too", access.place)


def never_read(kernel: Function, shared: SharedBuffers) -> set[Variable]:
    """Return the pointers into the buffers that a kernel only writes."""
    pointers = set()
    for accesses in _accesses_by_buffer(kernel, shared):
        if not any(access.reads for access in accesses):
            pointers |= {access.place.root for access in accesses if access.place.root}
    return pointers


def _accesses_by_buffer(kernel: Function, shared: SharedBuffers) -> list[list[_Access]]:
    # Different launches may pair different parameters.
    groups = connected(range(len(kernel.parameters)), shared)
    first_of_group = {position: min(group) for group in groups for position in group}
    accesses: dict[int, list[_Access]] = defaultdict(list)
    for access in _accesses(kernel.body):
        buffer = _buffer_of(access.place)
        if buffer and buffer.position is not None:
            accesses[first_of_group[buffer.position]].append(access)
    return list(accesses.values())


def _changing_variables(body: Term) -> set[Variable]:
    """Return the variables that a work-item may see more than one value of."""
    values: dict[Variable, list[Term]] = defaultdict(list)
    updated = []
    for term in body.walk():
        if term.kind == "declaration" and term.variable:
            values[term.variable] += term.parts
        elif term.kind == "assignment" and (root := term.parts[0].root) and not root.is_memory:
            values[root] += term.parts[1:]
            if term.name != "=":
                updated.append(root)
    dependents = defaultdict(list)
    for variable, own_values in values.items():
        for value in own_values:
            for used in _variables_in(value):
                dependents[used].append(variable)
    set_again = [variable for variable, own_values in values.items() if len(own_values) > 1]
    return reachable([*updated, *set_again], dependents)


def _variables_in(expression: Term) -> list[Variable]:
    return [term.variable for term in expression.walk() if term.variable]


def _accesses(term: Term, *, writes: bool = False, reads: bool = True) -> Iterator[_Access]:
    if term.kind == "assignment":
        yield from _accesses(term.parts[0].bare, writes=True, reads=term.name != "=")
        parts = term.parts[1:]
    elif term.is_address:
        parts = term.parts[0].bare.parts
    elif term.is_access and term.type not in (POINTER, ARRAY):
        yield _Access(term, writes, reads)
        parts = [part for link in _chain(term) for part in link.parts if part.type in SCALARS or not part.is_access]
    else:
        parts = term.parts
        if term.kind == "call":  # a helper may read anywhere
            yield from (_Access(part, writes=False, reads=True) for part in parts if part.type == POINTER)
    for part in parts:
        yield from _accesses(part)


def _chain(place: Term) -> Iterator[Term]:
    """Yield `p[i].x[0]`, then `p[i].x`, then `p[i]`."""
    yield place
    for part in place.parts:
        if part.is_access and part.type not in SCALARS:
            yield from _chain(part)


def _element_of(place: Term) -> Term:
    return list(_chain(place))[-1]


def _buffer_of(place: Term) -> Variable | None:
    root = place.root
    if root is None or not root.is_memory:
        return None
    return _buffer_of(root.start) if root.type == POINTER and root.start else root


def _address(tree: SyntaxTree, element: Term) -> Hashable:
    """Return a key that two accesses to one buffer share if they are of the same element, through any parameter."""
    root = element.root
    parameter = root if root and root.position is not None else None
    mentions = [term for term in element.walk() if term.variable]
    left_out = {term.span: "" for term in mentions if term.variable is parameter}
    variables = tuple(term.variable for term in mentions if term.span not in left_out)
    return tree.text(element.span, left_out).replace(" ", ""), variables
