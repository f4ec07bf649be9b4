"""Accesses that a function makes in several places. A decision is no bounds check of one that is made either way."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from halfweave.source.dependence import Dependence, Hazard
from halfweave.source.dependence.bitsets import members
from halfweave.source.dependence.control_flow import Control, Routine
from halfweave.source.text import Span
from halfweave.source.tree import Term


class _Position(NamedTuple):
    """Where a statement stands in its function."""

    top_level: int  # the number of the function's own statement that it is or is in
    block: Term
    in_block: int


class _StoresAndReturns:
    """Where a function has its stores and its returns. The statements at its top level are numbered."""

    def __init__(self, routine: Routine) -> None:
        self.body = body = routine.function.body
        self.ends = [statement.span.end for statement in body.parts]
        self.returns: list[int] = []  # the number of the statement that each is in
        self.stores: dict[Span, _Position] = {}  # by target
        self.returns_in: dict[Term, list[int]] = defaultdict(list)  # their positions in each block
        for number, statement in enumerate(body.parts):
            self._add(_Position(number, body, number))
            for term in statement.walk():
                if term.kind == "return":
                    self.returns.append(number)
                elif term.kind == "block":
                    for in_block in range(len(term.parts)):
                        self._add(_Position(number, term, in_block))

    def _add(self, position: _Position) -> None:
        statement = position.block.parts[position.in_block]
        if statement.kind == "assignment":
            self.stores[statement.parts[0].bare.span] = position
        elif statement.kind == "return":
            self.returns_in[position.block].append(position.in_block)


class RepeatedAccess:
    """The places where one function makes an access with the same text and the same address."""

    def __init__(
        self, dependence: Dependence, routine: Routine, spans: Sequence[Span], statements: _StoresAndReturns
    ) -> None:
        self._dependence = dependence
        self._statements = statements
        # Each place with the bits of its governors, filed under the number of the last of those, counted from 1.
        self._by_last_governor: dict[int, list[tuple[Span, int]]] = defaultdict(list)
        for span in spans:
            governors = dependence.governing(routine, span)
            self._by_last_governor[governors.bit_length()].append((span, governors))
        self._last_governors = sum(1 << number for number in self._by_last_governor)

        # These two hold the numbers of top-level statements.
        self._at_top_level: list[int] = []
        self._before_returns: list[int] = []  # one for each return that follows such a store in its block
        blocks: set[Term] = set()
        for store in (statements.stores[span] for span in sorted(spans) if span in statements.stores):
            if store.block is statements.body:
                self._at_top_level.append(store.top_level)
            elif store.block not in blocks:
                blocks.add(store.block)
                returns = statements.returns_in[store.block]
                self._before_returns += [store.top_level for position in returns if position > store.in_block]

    def is_made_in_spite_of(self, control: Control) -> bool:
        """Whether a work-item that gets to this decision makes the access whichever way that goes."""
        if self._is_on_every_way_out(control):
            return True
        own_bit = 1 << control.number
        earlier = self._dependence.governing(control.routine, control.condition.span) & ~own_bit
        # Only a place with no governor, or whose last one is among these, can have no others.
        wanted_last = (earlier | own_bit) << 1 | 1
        only_under_it = []
        for number in members(self._last_governors & wanted_last):
            for span, governors in self._by_last_governor[number]:
                further = governors & ~earlier
                if not further:
                    return True
                if further == own_bit:
                    only_under_it.append(span)
        sides = control.term.parts[1:] if control.term.kind in ("if", "choice") else []
        return len(sides) == 2 and all(any(map(side.span.holds, only_under_it)) for side in sides)

    def _is_on_every_way_out(self, control: Control) -> bool:
        """Whether it is a store at the top level after the decision, and also before each return in between."""
        first = bisect_right(self._statements.ends, control.term.span.start)
        following = bisect_left(self._at_top_level, first)
        if following == len(self._at_top_level):
            return False
        last = self._at_top_level[following]

        def count_between(numbers: list[int]) -> int:
            return bisect_left(numbers, last) - bisect_left(numbers, first)

        return count_between(self._before_returns) == count_between(self._statements.returns)


class Repeats:
    """Finds all the places of an access."""

    def __init__(self, dependence: Dependence) -> None:
        self._dependence = dependence
        self._statements = cache(_StoresAndReturns)
        self._accesses: dict[Hashable, RepeatedAccess] = {}

    def of(self, hazard: Hazard) -> RepeatedAccess | None:
        """Return None if the access may not have the same address in two places."""
        if not self._changing.isdisjoint(source.node for source in hazard.sources):
            return None
        routine, key = hazard.routine, _key(hazard)
        if key not in self._accesses:
            self._accesses[key] = RepeatedAccess(self._dependence, routine, self._spans[key], self._statements(routine))
        return self._accesses[key]

    @cached_property
    def _spans(self) -> dict[Hashable, list[Span]]:
        spans = defaultdict(list)
        for hazard in self._dependence.hazards:
            spans[_key(hazard)].append(hazard.term.span)
        return spans

    @cached_property
    def _changing(self) -> set[Hashable]:
        """What may not have the same value in two places: variables that are set again, and memory that is written."""
        dependence = self._dependence
        values: Counter[Hashable] = Counter()
        for routine in dependence.routines.values():
            values.update(routine.function.parameters)
            for term in routine.function.body.walk():
                if term.kind == "declaration" and term.parts:
                    values[term.variable] += 1
                elif term.kind == "assignment":
                    # `x += y` has an old value and a new one.
                    values[term.parts[0].bare.variable] += 1 if term.name == "=" else 2
        return dependence.written | {variable for variable, count in values.items() if count > 1}


def _key(hazard: Hazard) -> Hashable:
    return hazard.routine, frozenset(hazard.sources), hazard.routine.text(hazard.term)
