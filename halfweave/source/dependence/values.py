"""Find the nodes that an expression's value or address depends on directly."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from halfweave.source.builtins import BuiltinKind
from halfweave.source.tree import ARRAY, POINTER, SCALARS, Term

from .control_flow import Routine
from .graph import POSITION, Dependency, Held

_LARGEST_LIMIT = 4096  # a larger mask more likely aligns an index than keeps it in a table

# Gives further nodes that a term's own value depends on.
Origins = Callable[[Routine, Term], Iterable[Hashable]]


class Values:
    def __init__(self, routines: Mapping[tuple[int, str], Routine], origins: Origins | None) -> None:
        self._routines = routines
        self._origins = origins

    def callee(self, routine: Routine, term: Term) -> Routine | None:
        return self._routines.get((routine.program.number, term.name)) if term.kind == "call" else None

    def sources(self, routine: Routine, expression: Term) -> Iterator[Dependency]:
        pending = [(expression, False, False)]
        while pending:
            term, is_floating, is_bounded = pending.pop()
            is_floating = is_floating or term.is_floating
            is_bounded = is_bounded or _is_limited(routine, term)
            for source in self._own_sources(routine, term):
                yield Dependency(source.node, source.is_floating or is_floating, source.is_bounded or is_bounded)
            if self._origins:
                yield from (Dependency(node, is_floating, is_bounded) for node in self._origins(routine, term))
            if not (term.variable or term.is_address or term.is_access or self.callee(routine, term)):
                is_clamp = routine.builtin_kind(term) is BuiltinKind.CLAMP
                for position, part in reversed(list(enumerate(term.parts))):
                    pending.append((part, is_floating, is_bounded or (is_clamp and position == 0)))

    def _own_sources(self, routine: Routine, term: Term) -> Iterator[Dependency]:
        """Yield those apart from the values of the parts that it is made of."""
        if term.variable:
            if term.variable.type != ARRAY:
                yield Dependency(term.variable)
        elif term.is_address:
            yield from self.address(routine, term.parts[0])
        elif term.is_access:
            yield from self.address(routine, term)
            if term.type != ARRAY:
                yield from map(Dependency, self.cells(routine, term))
        elif callee := self.callee(routine, term):
            yield Dependency(Held(callee))
        elif term.kind == "call":
            for pointer in filter(points, term.parts):
                yield from map(Dependency, self.cells(routine, pointer))
            if routine.builtin(term).varies:
                yield Dependency(POSITION)

    def address(self, routine: Routine, place: Term) -> Iterator[Dependency]:
        if routine.builtin_kind(place) in (BuiltinKind.LOAD, BuiltinKind.STORE):
            for part in place.parts[-2:]:
                yield from self.sources(routine, part)
            return
        for part in place.parts:
            is_inner_place = place.kind == "parentheses" or not (part.type in SCALARS or part.type == POINTER)
            yield from self.address(routine, part) if is_inner_place else self.sources(routine, part)
        if not (place.is_access or place.variable or place.kind == "parentheses"):
            yield from self.sources(routine, place)  # a component of a value that is in no variable

    def cells(self, routine: Routine, term: Term) -> Iterator[Hashable]:
        """Yield what a place is a part of, or what a pointer points into."""
        if term.variable:
            yield Held(term.variable) if term.variable.type == POINTER else term.variable
        elif callee := self.callee(routine, term):
            yield Held(callee)
        else:
            for part in term.parts:
                if part.type not in SCALARS or len(term.parts) == 1:
                    yield from self.cells(routine, part)


def points(term: Term) -> bool:
    return term.type in (POINTER, ARRAY)


def _is_limited(routine: Routine, term: Term) -> bool:
    """Whether it lies between 0 and a literal, whatever its other operand is."""
    if len(term.parts) != 2 or not (term.name in ("&", "%") or routine.builtin_kind(term) is BuiltinKind.MINIMUM):
        return False
    left, right = term.parts
    for operand, limit in [(left, right)] if term.name == "%" else [(left, right), (right, left)]:
        most = routine.literal(limit)
        is_natural = operand.plain.variable in routine.never_negative or operand.plain.type.startswith("u")
        if most is not None and most <= _LARGEST_LIMIT and (term.name == "&" or is_natural):
            return True
    return False
