"""What rules out merging a kernel's work-items.

Merging changes nothing but the order of different work-items' steps. That is harmless if none sees what another does.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import NamedTuple

from halfweave.core.graphs import connected, reachable
from halfweave.languages.opencl import builtins
from halfweave.source.terms import ARRAY, POINTER, SCALARS, Declined, Function, Term, Terms, Variable

_OF_GROUPS = ("get_local_", "get_enqueued_", "get_group_id", "get_num_groups", "get_global_offset")
_OF_ITEMS = ("get_global_id", "get_global_size")
_TOGETHER = (*builtins.COLLECTIVE, "get_sub_group", "mem_fence", "read_mem_")
# Vector code has a pair of brackets for each level, and compilers that are built on Clang take 256 of those.
_MOST_LEVELS = 256


def check_constructs(terms: Terms, kernel: Function, prefix: str) -> None:
    """`prefix` starts the names of the weaver's own functions."""
    _check_calls(terms, kernel, prefix, set(), is_kernel=True)
    if not any(term.asks("get_global_id") for term in kernel.body.walk()):
        raise Declined("it does not use get_global_id(0)", kernel.body)


def _check_calls(terms: Terms, function: Function, prefix: str, seen: set[str], *, is_kernel: bool) -> None:
    _check_depth(function.body)
    for term in function.body.walk():
        if term.kind == "call" and (callee := terms.function(term.name)):
            is_conversion = term.name.startswith(prefix) and all(part.type in SCALARS for part in term.parts)
            if term.name not in seen and not is_conversion:
                seen.add(term.name)
                _check_calls(terms, callee, prefix, seen, is_kernel=False)
        elif reason := _of_builtin(term, is_kernel=is_kernel):
            raise Declined(reason, term)
        if reason := _of_construct(term, is_kernel=is_kernel):
            raise Declined(reason, term)


def _check_depth(body: Term) -> None:
    level = [body]
    for _ in range(_MOST_LEVELS):
        if not (level := [part for term in level for part in term.parts]):
            return
    raise Declined(f"its operators or branches nest over {_MOST_LEVELS} levels deep", level[0])


def _of_builtin(term: Term, *, is_kernel: bool) -> str | None:
    name = term.name
    if term.kind != "call":
        return None
    if name.startswith(_TOGETHER):
        return f"its work-items work together, through {name}"
    if name.startswith(("get_global_linear", *_OF_GROUPS)) and not term.value:
        return f"{name} would mean something else in a smaller launch"
    if name in _OF_ITEMS and not term.value and not (is_kernel and term.value == 0):
        return f"{name} is called {'with a dimension that is not constant' if is_kernel else 'in a helper'}"
    if not builtins.repeatable(name) or any(part.type in (POINTER, ARRAY) for part in term.parts):
        return f"it calls {name}"
    return None


def _of_construct(term: Term, *, is_kernel: bool) -> str | None:
    variable = term.variable
    if term.kind == "unknown":
        return f"it uses `{term.name}`"
    if variable and (variable.space == "local" or variable.is_volatile):
        return f"'{variable.name}' is {'volatile' if variable.is_volatile else 'in __local memory'}"
    if variable and term.kind == "declaration" and variable.is_memory:
        if variable.type != POINTER:
            return f"'{variable.name}' is a constant of the kernel's own; move it out of the function"
        if not (variable.start and (root := variable.start.root) and root.is_memory):
            return f"it is not known where '{variable.name}' points"
    if term.kind == "cast" and POINTER in (term.type, term.parts[-1].type) and term.type != "bool":
        return "it casts a pointer"
    if term.is_access and term.root is None and any(part.type == POINTER for part in term.parts):
        return "it is not known where a pointer points"
    if term.kind == "member" and term.type == POINTER:
        return "a struct holds a pointer"
    for part in term.parts:
        is_lent = (term.kind, term.name) == ("unary", "&") or (part.type == ARRAY and not term.is_access)
        if is_lent and term.kind not in ("declaration", "list") and (root := part.root) and not root.is_memory:
            return f"it takes the address of '{root.name}'"
        if term.kind == "call" and part.type == POINTER and part.root is None:
            return "it is not known where a pointer points"
    if term.kind == "assignment":
        return _of_assignment(term.parts[0].bare, is_kernel=is_kernel)
    return None


def _of_assignment(target: Term, *, is_kernel: bool) -> str | None:
    root = target.root
    if root is None:
        return "it is not known what an assignment changes"
    if target.type == POINTER:
        return f"it moves the pointer '{root.name}'"
    if is_kernel and root.position is not None and not root.is_memory:
        return f"it changes its parameter '{root.name}'"
    return "a helper writes to memory" if root.is_memory and not is_kernel else None


class _Access(NamedTuple):
    place: Term
    writes: bool
    reads: bool


def check_independence(
    terms: Terms, kernel: Function, shared: Collection[tuple[int, int]], is_own: Callable[[Term], bool]
) -> None:
    """A buffer that is both read and written may be touched only at one element, of the work-item's own.

    `shared` has the positions of parameters that get the same buffer.
    """
    changed = _changing(kernel.body)
    for accesses in _by_buffer(kernel, shared):
        written = next((one.place for one in accesses if one.writes), None)
        if written is None or not any(one.reads for one in accesses):
            continue
        for place in (one.place for one in accesses):
            element, own = _element_of(place), _element_of(written)
            indices = [one.variable for one in element.walk() if one.variable]
            if not (
                is_own(element) and changed.isdisjoint(indices) and _address(terms, element) == _address(terms, own)
            ):
                texts = [terms.text(one.span, {}) for one in (written, place)]
                others = f", and uses {texts[1]}" * (texts[0] != texts[1])
                raise Declined(f"it updates {texts[0]}{others}, which other work-items may do too", place)


def never_read(kernel: Function, shared: Collection[tuple[int, int]]) -> set[Variable]:
    """The pointers into buffers that it only writes."""
    unread = (accesses for accesses in _by_buffer(kernel, shared) if not any(one.reads for one in accesses))
    return {root for accesses in unread for one in accesses if (root := one.place.root)}


def _by_buffer(kernel: Function, shared: Collection[tuple[int, int]]) -> list[list[_Access]]:
    # Different launches may pair different parameters.
    groups = connected(range(len(kernel.parameters)), shared)
    first = {position: min(group) for group in groups for position in group}
    found: dict[int, list[_Access]] = defaultdict(list)
    for access in _accesses(kernel.body):
        if (buffer := _buffer_of(access.place)) and buffer.position is not None:
            found[first[buffer.position]].append(access)
    return list(found.values())


def _changing(body: Term) -> set[Variable]:
    """The variables that a work-item may see more than one value of."""
    origins: dict[Variable, list[Term]] = defaultdict(list)
    for term in body.walk():
        if term.kind == "declaration" and term.variable and term.parts:
            origins[term.variable] += term.parts
        elif term.kind == "assignment" and (root := term.parts[0].root) and not root.is_memory:
            origins[root] += term.parts[1:] if term.name == "=" else [term, term]
    users = defaultdict(list)
    for variable, terms in origins.items():
        for used in (one.variable for term in terms for one in term.walk() if one.variable):
            users[used].append(variable)
    return reachable([variable for variable, terms in origins.items() if len(terms) > 1], users)


def _accesses(term: Term, *, writes: bool = False, reads: bool = True) -> Iterator[_Access]:
    if term.kind == "assignment":
        yield from _accesses(term.parts[0].bare, writes=True, reads=term.name != "=")
        parts = term.parts[1:]
    elif (term.kind, term.name) == ("unary", "&"):
        parts = term.parts[0].bare.parts
    elif term.is_access and term.type not in (POINTER, ARRAY):
        yield _Access(term, writes, reads)
        parts = [part for one in _chain(term) for part in one.parts if part.type in SCALARS or not part.is_access]
    else:
        # A helper may read anywhere.
        yield from (_Access(part, False, True) for part in term.parts if term.kind == "call" and part.type == POINTER)
        parts = term.parts
    for part in parts:
        yield from _accesses(part)


def _chain(place: Term) -> Iterator[Term]:
    """`p[i].x[0]`, then `p[i].x`, then `p[i]`."""
    yield place
    for part in place.parts:
        if part.is_access and part.type not in SCALARS:
            yield from _chain(part)


def _element_of(place: Term) -> Term:
    return list(_chain(place))[-1]


def _buffer_of(place: Term) -> Variable | None:
    if (root := place.root) is None or not root.is_memory:
        return None
    return _buffer_of(root.start) if root.type == POINTER and root.start else root


def _address(terms: Terms, element: Term) -> Hashable:
    """Equal where two accesses to one buffer are of the same element, even through two parameters."""
    root = element.root
    mentions = [one for one in element.walk() if one.variable]
    names = {one.span: "" for one in mentions if one.variable is root and root and root.position is not None}
    return terms.text(element.span, names).replace(" ", ""), *(
        one.variable for one in mentions if one.span not in names
    )
