"""Accesses that a function makes in several places. A decision is no bounds check of one that is made either way."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, cached_property

from halfweave.source.bitsets import members
from halfweave.source.control_flow import Control, Routine
from halfweave.source.dependence import Dependence, Effect
from halfweave.source.terms import Term
from halfweave.source.text import Span


class _Statements:
    """Where a function has its stores and its returns. Statements at its top level are numbered."""

    def __init__(self, routine: Routine) -> None:
        self.body = body = routine.function.body
        self.ends = [statement.span.end for statement in body.parts]
        self.returns: list[int] = []  # the number of the statement that each is in
        self.stores: dict[Span, tuple[int, Term, int]] = {}  # by target: that number, the block, and the place in it
        self.returns_in: dict[Term, list[int]] = defaultdict(list)  # their places in each block
        for number, statement in enumerate(body.parts):
            self._note(number, body, number)
            for term in statement.walk():
                if term.kind == "return":
                    self.returns.append(number)
                elif term.kind == "block":
                    for place in range(len(term.parts)):
                        self._note(number, term, place)

    def _note(self, number: int, block: Term, place: int) -> None:
        statement = block.parts[place]
        if statement.kind == "assignment":
            self.stores[statement.parts[0].bare.span] = number, block, place
        elif statement.kind == "return":
            self.returns_in[block].append(place)


class Twins:
    """Accesses of one function that have the same text and the same address."""

    def __init__(
        self, dependence: Dependence, routine: Routine, spans: Sequence[Span], statements: _Statements
    ) -> None:
        self._dependence = dependence
        self._statements = statements
        # Each with the bits of its governors, and filed under the number of the last of those, counted from 1.
        self._by_last_governor: dict[int, list[tuple[Span, int]]] = defaultdict(list)
        for span in spans:
            governors = dependence.governing(routine, span)
            self._by_last_governor[governors.bit_length()].append((span, governors))
        self._last_governors = sum(1 << number for number in self._by_last_governor)

        self._at_top_level: list[int] = []
        self._before_returns: list[int] = []  # for each return that follows one in its block
        blocks: set[Term] = set()
        for number, block, place in (statements.stores[span] for span in sorted(spans) if span in statements.stores):
            if block is statements.body:
                self._at_top_level.append(number)
            elif block not in blocks:
                blocks.add(block)
                self._before_returns += [number for later in statements.returns_in[block] if later > place]

    def is_made_in_spite_of(self, control: Control) -> bool:
        """Whether a work-item that gets to this decision makes the access whichever way that goes."""
        if self._is_on_every_way_out(control):
            return True
        own = 1 << control.number
        before = self._dependence.governing(control.routine, control.condition.span) & ~own
        only_under_it = []
        for number in members(self._last_governors & ((before | own) << 1 | 1)):
            for span, governors in self._by_last_governor[number]:
                if not (more := governors & ~before):
                    return True
                if more == own:
                    only_under_it.append(span)
        sides = control.term.parts[1:] if control.term.kind in ("if", "choice") else []
        return len(sides) == 2 and all(any(map(side.span.holds, only_under_it)) for side in sides)

    def _is_on_every_way_out(self, control: Control) -> bool:
        """Whether one is a store at the function's top level after it, and one is right before each earlier return."""
        first = bisect_right(self._statements.ends, control.term.span.start)
        if (following := bisect_left(self._at_top_level, first)) == len(self._at_top_level):
            return False
        last = self._at_top_level[following]
        returns, covered = (
            bisect_left(numbers, last) - bisect_left(numbers, first)
            for numbers in (self._statements.returns, self._before_returns)
        )
        return covered == returns


class Repeats:
    def __init__(self, dependence: Dependence) -> None:
        self._dependence = dependence
        self._statements = cache(_Statements)
        self._twins: dict[Hashable, Twins] = {}

    def twins_of(self, hazard: Effect) -> Twins | None:
        """None if its address may not be the same in two places."""
        if not self._changing.isdisjoint(source.node for source in hazard.sources):
            return None
        routine, key = hazard.routine, _key(hazard)
        if key not in self._twins:
            self._twins[key] = Twins(self._dependence, routine, self._spans[key], self._statements(routine))
        return self._twins[key]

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
        stores: Counter[Hashable] = Counter()
        for routine in dependence.routines.values():
            stores.update(routine.function.parameters)
            for term in routine.function.body.walk():
                if term.kind == "declaration" and term.parts:
                    stores[term.variable] += 1
                elif term.kind == "assignment":
                    stores[term.parts[0].bare.variable] += 1 if term.name == "=" else 2
        return dependence.written | {variable for variable, count in stores.items() if count > 1}


def _key(hazard: Effect) -> Hashable:
    return hazard.routine, frozenset(hazard.sources), hazard.routine.text(hazard.term)
