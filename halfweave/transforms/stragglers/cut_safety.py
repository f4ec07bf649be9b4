"""Find the loops that cannot be cut safely.

After a cut, the kernel's own checks go on working. What a cut takes away is what the loop's end guarantees.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache

from halfweave.source.dependence import Dependence, Edge, Governors, Held, declares
from halfweave.source.dependence.bitsets import EVERY, Regions, members
from halfweave.source.dependence.control_flow import Control, Routine
from halfweave.source.text import Span
from halfweave.source.tree import OTHER, POINTER, SCALARS, Term, Variable

from .candidates import BoundsChecks, Candidates, in_words
from .repeats import Repeats


def reasons_against_cuts(dependence: Dependence, repeats: Repeats) -> dict[Control, str]:
    return _CutChecks(dependence, repeats).reasons()


class _CutChecks:
    """An integer here is a set of loops. A function's loops are numbered in the order in which they start."""

    def __init__(self, dependence: Dependence, repeats: Repeats) -> None:
        self._dependence = dependence
        self._repeats = repeats
        loops: list[Control] = []
        self._regions: dict[Routine, Regions] = {}
        self._declared_in: dict[Variable, Routine] = {}
        for routine in dependence.routines.values():
            own_loops = [control for control in dependence.controls[routine] if control.is_loop]
            self._regions[routine] = Regions((loop.term.span for loop in own_loops), len(loops))
            loops += own_loops
            declarations = (term for term in routine.function.body.walk() if term.kind == "declaration")
            self._declared_in |= {term.variable: routine for term in declarations if term.variable}
        self._loops = Candidates(loops)
        # For each node, the loops that change it by running or not, and those of them that it outlives.
        self._changed_by = dependence.propagate(self._loops.bits, lambda edge: 0 if edge.kind == "data" else EVERY)
        self._left_by = {node: bits & self._outlived_by(node) for node, bits in self._changed_by.items()}

    def reasons(self) -> dict[Control, str]:
        affected = self._affected_afterwards(lambda _: True)
        for node, bits in self._changed_by.items():
            affected[node] |= bits
        self._loops.check_barriers(self._dependence, affected)
        self._check_exits()
        self._check_hazards()
        for routine, regions in self._regions.items():
            if regions.every & self._loops.remaining:
                self._check_variables_are_set(routine)
        return self._loops.reasons

    def _outlived_by(self, node: Hashable) -> int:
        """Return the loops after which a variable or a memory still exists."""
        if isinstance(node, Variable):
            routine = self._declared_in.get(node)
            return ~self._regions[routine].holding(Span(node.offset, node.offset + 1)) if routine else EVERY
        if isinstance(node, Held) and isinstance(node.by, Routine):
            return self._regions[node.by].every
        is_buffer = isinstance(node, Held) and isinstance(node.by, str)
        return EVERY if is_buffer else 0

    def _loops_before(self, node: Hashable, routine: Routine, span: Span) -> int:
        """Return the loops after which a node's value can get there: further down, or in an outer loop's next turn."""
        if isinstance(node, Held):
            return EVERY
        regions = self._regions[routine]
        before = ~regions.every | regions.ended_by(span.start)
        for number in members(regions.holding(span)):
            outer = self._loops.controls[number]
            if not (isinstance(node, Variable) and declares(outer.body.span, node)):
                starting_later = EVERY << (number + 1)
                return before | (regions.ended_by(outer.term.span.end) & starting_later)
        return before

    def _affected_afterwards(self, follows: Callable[[Edge], bool]) -> defaultdict[Hashable, int]:
        """Return, for each node, the loops whose results get to it along such edges."""

        def passing(edge: Edge) -> int:
            if edge.kind == "alias" or isinstance(edge.target, Governors):
                return EVERY
            return self._loops_before(edge.source.node, edge.routine, edge.span) if follows(edge) else 0

        return self._dependence.propagate(self._left_by, passing)

    def _check_exits(self) -> None:
        @cache
        def last_return(routine: Routine) -> int:
            return max((term.span.start for term in routine.function.body.parts if term.kind == "return"), default=-1)

        for loop in self._loops.remaining_among(EVERY):
            terms, bit = list(loop.term.walk()), self._loops.bits[loop]
            frontend = loop.routine.program.frontend
            takes_lock = any(term.kind == "call" and frontend.builtin(term.name).is_exchange for term in terms)
            if takes_lock or any(term.variable and term.variable.is_volatile for term in terms):
                self._loops.decline(bit, "it may wait for other work-items")
            returns_values = any(term.kind == "return" and term.parts for term in terms)
            if returns_values and last_return(loop.routine) < loop.term.span.end:
                self._loops.decline(bit, "its function returns no value after it")

    def _check_hazards(self) -> None:
        """No address and no divisor may rely on how a loop ends."""
        dependence, loops = self._dependence, self._loops
        computed = self._affected_afterwards(lambda edge: edge.kind == "data" and not edge.source.is_bounded)
        # Under narrower formats, a comparison of floating-point values may go either way too.
        decided = self._affected_afterwards(
            lambda edge: not (edge.source.is_floating and isinstance(edge.target, Control))
        )
        deciding = dependence.propagate(loops.bits, lambda edge: EVERY if isinstance(edge.target, Governors) else 0)
        for node, bits in decided.items():
            deciding[node] |= bits
        bounds_checks = BoundsChecks(dependence, self._repeats, deciding)
        read_by = self._computed_from_reads()

        for hazard in dependence.hazards:
            routine, span = hazard.routine, hazard.term.span
            reading = 0  # the loops that read something that the hazard is computed from
            for source in hazard.sources:
                node = source.node
                reading |= read_by[node]
                if source.is_bounded:
                    continue
                bits = (computed[node] | decided[node]) & loops.remaining & self._loops_before(node, routine, span)
                if bits:
                    loops.decline(bits, f"{in_words(hazard)} depends on when the loop ends, and is not clamped")
            around = self._regions[routine].holding(span)
            suspects = reading & loops.remaining & self._loops_before(None, routine, span)
            for decision, bits in bounds_checks.of(hazard, suspects):
                # What is inside a loop stays under that loop's own condition.
                unprotected = bits & ~(loops.bits.get(decision, 0) & around)
                if unprotected:
                    loops.decline(unprotected, f"it may be the bounds check of {in_words(hazard)}")

    def _computed_from_reads(self) -> defaultdict[Hashable, int]:
        """Return, for each node, the loops that read it or anything that it is computed from."""
        read_by: dict[Hashable, int] = defaultdict(int)
        for routine, regions in self._regions.items():
            for term in routine.function.body.walk():
                is_read = term.variable or term.is_access or term.kind == "call"
                around = regions.holding(term.span) if is_read else 0
                if around:
                    for source in self._dependence.sources(routine, term):
                        read_by[source.node] |= around
        return self._dependence.propagate(read_by, lambda edge: 0 if edge.kind == "control" else EVERY)

    def _check_variables_are_set(self, routine: Routine) -> None:
        """What is used after a loop needs a value, however early that ends. Its first iteration is never cut."""
        mentions: dict[Variable, list[tuple[int, Term]]] = defaultdict(list)  # numbered in their order
        first_set: dict[Variable | None, int] = {}
        for number, term in enumerate(routine.function.body.walk()):
            if term.variable:
                mentions[term.variable].append((number, term))
            elif _is_plain_assignment(term):
                first_set.setdefault(term.parts[0].root, term.span.start)
        decisions = {control.term for control in self._dependence.controls[routine]}
        always_set = cache(lambda loop: _set_in_first_iteration(loop, decisions))
        end = routine.function.body.span.end

        unset = []
        for variable, own_mentions in mentions.items():
            if self._starts_with_value(variable):
                continue
            node = Held(variable) if variable.type == POINTER and variable.space == "local" else variable
            for loop in self._loops.remaining_among(self._changed_by[node] & self._regions[routine].every):
                span = loop.term.span
                following = bisect_left(own_mentions, span.end, key=lambda mention: mention[1].span.start)
                if following == len(own_mentions) or declares(Span(span.start, end), variable):
                    continue
                is_set_before = first_set.get(variable, end) < span.start
                if not is_set_before and not (variable.type in (*SCALARS, OTHER) and variable in always_set(loop)):
                    number, _ = own_mentions[following]
                    unset.append((number, variable.name, self._loops.bits[loop]))
        for _, name, bit in sorted(unset):
            self._loops.decline(bit, f"'{name}' may be left uninitialised")

    def _starts_with_value(self, variable: Variable) -> bool:
        """Whether it is a parameter or a function's own variable with an initialiser. Local memory starts empty."""
        is_initialised = variable in self._declared_in and variable.start is not None
        return (is_initialised or variable.position is not None) and variable.space != "local"


def _is_plain_assignment(term: Term) -> bool:
    return term.kind == "assignment" and term.name == "="


def _set_in_first_iteration(loop: Control, decisions: set[Term]) -> set[Variable | None]:
    """Return the variables that a loop sets under no further decision, and before any `continue`."""
    continues = (term.span.start for term in loop.body.walk() if term.kind == "continue")
    first_continue = min(continues, default=loop.term.span.end)
    variables, pending = set(), list(loop.term.parts)
    while pending:
        term = pending.pop()
        if term not in decisions:
            pending += term.parts
            if _is_plain_assignment(term) and term.span.start < first_continue:
                variables.add(term.parts[0].root)
    return variables
