"""Add the edges of one function's statements to the dependence graph."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from halfweave.source.builtins import BuiltinKind
from halfweave.source.text import Span
from halfweave.source.tree import ARRAY, POINTER, Term, Variable

from .control_flow import Routine
from .governors import ControlDependence
from .graph import Dependency, Graph, Hazard, Held
from .values import Values, points

_DIVISIONS = ("/", "%", "/=", "%=")
_ONLY_READING = (BuiltinKind.LOAD, BuiltinKind.PREFETCH, BuiltinKind.PRINT)


class EdgeFinder:
    """On the way it collects the function's hazards and barriers."""

    def __init__(self, routine: Routine, graph: Graph, values: Values, control: ControlDependence) -> None:
        self.hazards: list[Hazard] = []
        self.barriers: list[Hazard] = []
        self._routine = routine
        self._graph = graph
        self._values = values
        self._control = control

    def add_edges(self) -> None:
        for term in self._routine.function.body.walk():
            self._control.note(term)
            self._note_flow(term)
            self._note_hazard(term)

    def _note_flow(self, term: Term) -> None:
        routine, parts = self._routine, term.parts
        if control := self._control.control_at.get(term):
            self._graph.add("data", self._condition_sources(control.condition), [control], routine, control.condition)
        if term.kind == "declaration" and term.variable and parts:
            self._store(term, [term.variable], parts)
            self._alias(Held(term.variable) if term.variable.type == POINTER else term.variable, parts[0])
        elif term.kind == "assignment":
            self._note_assignment(term)
        elif term.kind == "return" and parts:
            self._store(term, [Held(routine)], parts)
            self._alias(Held(routine), parts[0])
        elif callee := self._values.callee(routine, term):
            self._graph.add("control", map(Dependency, self._control.governors(term)), [callee], routine, term)
            for parameter, argument in zip(callee.function.parameters, parts, strict=False):
                self._graph.add("data", self._sources([argument]), [parameter], routine, argument)
                self._alias(Held(parameter), argument)
        elif term.kind == "call":
            self._note_builtin(term)

    def _note_assignment(self, assignment: Term) -> None:
        routine, target, values = self._routine, assignment.parts[0].bare, assignment.parts[1:]
        cells = list(self._values.cells(routine, target))
        if target.variable:
            self._store(assignment, [target.variable], values)
        else:
            self._store(assignment, cells, values)
            for cell in cells:
                self._graph.add("data", self._values.address(routine, target), [cell], routine, assignment)
        if values:
            for cell in cells:
                self._alias(cell, values[0])

    def _note_builtin(self, call: Term) -> None:
        routine, builtin = self._routine, self._routine.builtin(call)
        if builtin.is_collective:
            self.barriers.append(Hazard(routine, call))
        if address := _address_of(call, builtin.kind):
            self.hazards.append(Hazard(routine, call, tuple(self._sources(address))))
        if builtin.kind not in _ONLY_READING:
            cells = [cell for pointer in filter(points, call.parts) for cell in self._values.cells(routine, pointer)]
            self._store(call, cells, [call])

    def _note_hazard(self, term: Term) -> None:
        if term.is_access and term.type != ARRAY:
            if address := tuple(self._values.address(self._routine, term)):
                self.hazards.append(Hazard(self._routine, term, address))
        elif term.name in _DIVISIONS and not any(part.is_floating for part in term.parts):
            # A bounded divisor can still be 0.
            divisor = (source._replace(is_bounded=False) for source in self._sources([term.parts[1]]))
            self.hazards.append(Hazard(self._routine, term, tuple(divisor)))

    def _sources(self, expressions: Iterable[Term]) -> Iterator[Dependency]:
        for expression in expressions:
            yield from self._values.sources(self._routine, expression)

    def _condition_sources(self, condition: Term) -> Iterator[Dependency]:
        """In `a && b && c`, the decision after `a` stands for all that `a` depends on."""
        term = condition.bare
        if term.name in ("&&", "||") and not term.is_floating:
            yield Dependency(self._control.control_at[term])
            term = term.parts[1]
        yield from self._sources([term])

    def _store(self, term: Term, targets: Iterable[Hashable], values: Sequence[Term]) -> None:
        control = self._control
        for target in targets:
            self._graph.add("data", self._sources(values), [target], self._routine, term)
            governors: Iterable[Hashable] = control.governors(term)
            if isinstance(target, Variable):
                # Those that do not get to a variable's declaration never see its value.
                declaring = control.governing(Span(target.offset, target.offset + 1))
                governors = control.as_nodes(control.governing(term.span) & ~declaring)
            self._graph.add("control", map(Dependency, governors), [target], self._routine, term)

    def _alias(self, cell: Hashable, value: Term) -> None:
        for pointer in filter(points, value.parts if value.kind == "list" else [value]):
            self._graph.join(cell, list(self._values.cells(self._routine, pointer)), self._routine, value)


def _address_of(call: Term, kind: BuiltinKind) -> list[Term]:
    """Return the arguments that decide where a built-in reads or writes."""
    match kind:
        case BuiltinKind.LOAD | BuiltinKind.STORE:
            return call.parts[-2:]
        case BuiltinKind.IMAGE_WRITE:
            return call.parts[1:2]
        case BuiltinKind.IMAGE_READ:
            return call.parts[1:]
        case BuiltinKind.PRINT:
            return []
    return list(filter(points, call.parts))
