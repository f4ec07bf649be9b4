"""After a cut, the kernel's own checks go on working. What a cut takes away is what the loop's end guarantees."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, reduce
from operator import or_

from halfweave.source.bitsets import EVERY, Regions, members
from halfweave.source.control_flow import Control, Routine
from halfweave.source.dependence import Dependence, Edge, Governors, Held, declares
from halfweave.source.terms import OTHER, POINTER, SCALARS, Term, Variable
from halfweave.source.text import Span

from .candidates import BoundsChecks, Candidates, named
from .repeats import Repeats


def reasons_against_cuts(dependence: Dependence, repeats: Repeats) -> dict[Control, str]:
    return _Cuts(dependence, repeats).reasons()


class _Cuts:
    """An integer here is a set of loops. A function's are numbered in the order in which they start."""

    def __init__(self, dependence: Dependence, repeats: Repeats) -> None:
        self._dependence = dependence
        self._repeats = repeats
        loops: list[Control] = []
        self._regions: dict[Routine, Regions] = {}
        self._home: dict[Variable, Routine] = {}
        for routine in dependence.routines.values():
            own = [control for control in dependence.controls[routine] if control.is_loop]
            self._regions[routine] = Regions((loop.term.span for loop in own), len(loops))
            loops += own
            declarations = (term for term in routine.function.body.walk() if term.kind == "declaration")
            self._home |= {term.variable: routine for term in declarations if term.variable}
        self._loops = Candidates(loops)
        # What each loop changes by running or not, and of that, what is still there after it.
        self._changed = dependence.propagate(self._loops.bits, lambda edge: 0 if edge.kind == "data" else EVERY)
        self._left = {node: bits & self._outlived_by(node) for node, bits in self._changed.items()}

    def reasons(self) -> dict[Control, str]:
        affected = self._reach(lambda _: True)
        for node, bits in self._changed.items():
            affected[node] |= bits
        self._loops.check_barriers(self._dependence, affected)
        self._check_exits()
        self._check_hazards()
        for routine, regions in self._regions.items():
            if regions.every & self._loops.open:
                self._check_filled(routine)
        return self._loops.reasons

    def _outlived_by(self, node: Hashable) -> int:
        if isinstance(node, Variable):
            home = self._home.get(node)
            return ~self._regions[home].holding(Span(node.offset, node.offset + 1)) if home else EVERY
        if isinstance(node, Held) and isinstance(node.by, Routine):
            return self._regions[node.by].every
        return EVERY if isinstance(node, Held) and isinstance(node.by, str) else 0

    def _live(self, node: Hashable, routine: Routine, span: Span) -> int:
        """The loops after which the node's value can get there: further down, or in an outer loop's next round."""
        if isinstance(node, Held):
            return EVERY
        regions = self._regions[routine]
        live = ~regions.every | regions.ended_by(span.start)
        for number in members(regions.holding(span)):
            outer = self._loops.controls[number]
            if not (isinstance(node, Variable) and declares(outer.body.span, node)):
                starting_later = EVERY << number + 1
                return live | regions.ended_by(outer.term.span.end) & starting_later
        return live

    def _reach(self, follows: Callable[[Edge], bool]) -> defaultdict[Hashable, int]:
        """From what the loops leave."""

        def passing(edge: Edge) -> int:
            if edge.kind == "alias" or isinstance(edge.target, Governors):
                return EVERY
            return self._live(edge.source.node, edge.routine, edge.span) if follows(edge) else 0

        return self._dependence.propagate(self._left, passing)

    def _check_exits(self) -> None:
        @cache
        def last_return(routine: Routine) -> int:
            return max((term.span.start for term in routine.function.body.parts if term.kind == "return"), default=-1)

        for loop in self._loops.among(EVERY):
            terms, bit = list(loop.term.walk()), self._loops.bits[loop]
            exchanges = any(
                term.kind == "call" and loop.routine.program.frontend.builtin(term.name).is_exchange for term in terms
            )
            if exchanges or any(term.variable and term.variable.is_volatile for term in terms):
                self._loops.decline(bit, "it may wait for other work-items")
            returns_values = any(term.kind == "return" and term.parts for term in terms)
            if returns_values and last_return(loop.routine) < loop.term.span.end:
                self._loops.decline(bit, "its function returns no value after it")

    def _check_hazards(self) -> None:
        dependence, loops = self._dependence, self._loops
        computed = self._reach(lambda edge: edge.kind == "data" and not edge.source.is_bounded)
        # Under narrower formats, a comparison of floating-point values may go either way too.
        decided = self._reach(lambda edge: not (edge.source.is_floating and isinstance(edge.target, Control)))
        deciding = dependence.propagate(loops.bits, lambda edge: EVERY if isinstance(edge.target, Governors) else 0)
        for node, bits in decided.items():
            deciding[node] |= bits
        bounds_checks, looked_at = BoundsChecks(dependence, self._repeats, deciding), self._made_from_reads()
        for hazard in dependence.hazards:
            routine, span = hazard.routine, hazard.term.span
            for node in (source.node for source in hazard.sources if not source.is_bounded):
                if bits := (computed[node] | decided[node]) & loops.open & self._live(node, routine, span):
                    loops.decline(bits, f"{named(hazard)} depends on how it ends, and is not clamped")
            looking = reduce(or_, (looked_at[source.node] for source in hazard.sources), 0)
            around = self._regions[routine].holding(span)
            for decision, bits in bounds_checks.of(hazard, looking & loops.open & self._live(None, routine, span)):
                # What is inside a loop stays under that loop's own condition.
                if bits := bits & ~(loops.bits.get(decision, 0) & around):
                    loops.decline(bits, f"it may be the bounds check of {named(hazard)}")

    def _made_from_reads(self) -> defaultdict[Hashable, int]:
        """What each loop reads, and all that is computed from that."""
        read: dict[Hashable, int] = defaultdict(int)
        for routine, regions in self._regions.items():
            for term in routine.function.body.walk():
                if (term.variable or term.is_access or term.kind == "call") and (around := regions.holding(term.span)):
                    for source in self._dependence.sources(routine, term):
                        read[source.node] |= around
        return self._dependence.propagate(read, lambda edge: 0 if edge.kind == "control" else EVERY)

    def _check_filled(self, routine: Routine) -> None:
        """What is used after a loop needs a value, however early that ends. Its first round is never cut."""
        mentions: dict[Variable, list[tuple[int, Term]]] = defaultdict(list)  # numbered in their order
        first_set: dict[Variable | None, int] = {}
        for number, term in enumerate(routine.function.body.walk()):
            if term.variable:
                mentions[term.variable].append((number, term))
            elif _sets(term):
                first_set.setdefault(term.parts[0].root, term.span.start)
        decisions = {control.term for control in self._dependence.controls[routine]}
        always_set = cache(lambda loop: _set_in_first_round(loop, decisions))
        end, unset = routine.function.body.span.end, []
        for variable, terms in mentions.items():
            is_local = variable.space == "local"
            if (variable.start or variable.position is not None) and not (is_local and variable.is_memory):
                continue
            node = Held(variable) if variable.type == POINTER and is_local else variable
            for loop in self._loops.among(self._changed[node] & self._regions[routine].every):
                span = loop.term.span
                after = bisect_left(terms, span.end, key=lambda mention: mention[1].span.start)
                is_set = first_set.get(variable, end) < span.start or (
                    variable.type in (*SCALARS, OTHER) and variable in always_set(loop)
                )
                if after < len(terms) and not (is_set or declares(Span(span.start, end), variable)):
                    unset.append((terms[after][0], variable.name, self._loops.bits[loop]))
        for _, name, bit in sorted(unset):
            self._loops.decline(bit, f"'{name}' may be left with no value")


def _sets(term: Term) -> bool:
    return (term.kind, term.name) == ("assignment", "=")


def _set_in_first_round(loop: Control, decisions: set[Term]) -> set[Variable | None]:
    """Under no further decision, and before any `continue`."""
    continues = (term.span.start for term in loop.body.walk() if term.kind == "continue")
    skipping = min(continues, default=loop.term.span.end)
    variables, pending = set(), list(loop.term.parts)
    while pending:
        if (term := pending.pop()) not in decisions:
            pending += term.parts
            if _sets(term) and term.span.start < skipping:
                variables.add(term.parts[0].root)
    return variables
