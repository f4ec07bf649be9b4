"""The dependence graph of a campaign's kernels, and the questions that transformations ask of it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import cached_property

from halfweave.source.builtins import BuiltinKind
from halfweave.source.program import FunctionSummary, Program
from halfweave.source.sources import Sources
from halfweave.source.text import Span
from halfweave.source.tree import ARRAY, OTHER, POINTER, Term, Variable

from . import bitsets
from .control_flow import Control, Routine
from .edges import EdgeFinder
from .governors import ControlDependence
from .graph import POSITION, Dependency, Edge, Governors, Graph, Hazard, Held
from .values import Origins, Values


class Dependence:
    def __init__(
        self,
        sources: Sources,
        kernels: Collection[str],
        buffers: Mapping[int, Collection[str]],
        origins: Origins | None = None,
    ) -> None:
        """`buffers` are those that the campaign binds to each declaration. `origins` adds nodes of the caller's own."""
        self.routines: dict[tuple[int, str], Routine] = {}  # by their program's number and their name
        self.hazards: list[Hazard] = []
        self.barriers: list[Hazard] = []
        self._graph = Graph()
        self._values = Values(self.routines, origins)
        self._aliases: dict[Hashable, set[Hashable]] = {}
        for program in sources.programs:
            for summary in program.reached_from(program.kernels.keys() & kernels):
                self._add_routine(program, summary, buffers)
        self._control = {routine: ControlDependence(routine, self._graph) for routine in self.routines.values()}
        for routine, control in self._control.items():
            finder = EdgeFinder(routine, self._graph, self._values, control)
            finder.add_edges()
            self.hazards += finder.hazards
            self.barriers += finder.barriers
        self.edges = self._graph.edges
        self.controls = {routine: control.controls for routine, control in self._control.items()}
        self.first_opaque = next((routine for routine in self.routines.values() if routine.opaque), None)

    def _add_routine(self, program: Program, summary: FunctionSummary, buffers: Mapping[int, Collection[str]]) -> None:
        function = program.tree.function(summary.name)
        assert function is not None
        routine = self.routines[program.number, summary.name] = Routine(program, function, summary.kernel)
        for index, parameter in zip(summary.parameters, function.parameters, strict=False):
            if summary.kernel and parameter.type == POINTER:
                for buffer in buffers.get(index) or [f"{summary.name}.{parameter.name}"]:
                    self._graph.join(Held(parameter), [Held(buffer)], routine, function.body)

    # Control

    def governors(self, routine: Routine, term: Term) -> list[Control | Governors | Routine]:
        """Return the nodes that stand for all that decides whether a term runs."""
        return self._control[routine].governors(term)

    def governing(self, routine: Routine, span: Span) -> int:
        """Return a bit for each control that decides whether this runs, by their numbers."""
        return self._control[routine].governing(span)

    def varying_governors(self, routine: Routine, span: Span) -> int:
        """Return the same, for those that the work-items of a group may disagree on."""
        return self.governing(routine, span) & self._varying_controls[routine]

    @cached_property
    def _varying_controls(self) -> dict[Routine, int]:
        return {
            routine: sum(1 << control.number for control in controls if control in self.varying)
            for routine, controls in self.controls.items()
        }

    def diverges(self, control: Control) -> bool:
        """Whether work-items may part ways at it. At a loop they also do if they leave it by a jump."""
        if control in self.varying or not control.is_loop:
            return control in self.varying
        # The controls inside a loop have the numbers right after its own.
        earlier = (1 << control.number) - 1
        later = self.varying_governors(control.routine, control.term.span) & ~earlier
        first = next(bitsets.members(later), None)
        return first is not None and control.term.span.holds(self.controls[control.routine][first].term.span)

    # Following edges

    def reach(self, starts: Iterable[Hashable], follows: Callable[[Edge], bool] = lambda _: True) -> set[Hashable]:
        """Return these nodes, and all that depends on them by the edges that are followed."""
        reached = set(starts)
        pending = list(reached)
        while pending:
            for edge in self.edges.get(pending.pop(), ()):
                if edge.target not in reached and follows(edge):
                    reached.add(edge.target)
                    pending.append(edge.target)
        return reached

    def propagate(self, starts: Mapping[Hashable, int], passing: Callable[[Edge], int]) -> defaultdict[Hashable, int]:
        """Do as `reach` for many starts at once, with a bit for each. `passing` gives the bits that follow an edge."""
        arrows = {}
        for node, edges in self.edges.items():
            targets: dict[Hashable, int] = defaultdict(int)
            for edge in edges:
                targets[edge.target] |= passing(edge)
            arrows[node] = [(target, bits) for target, bits in targets.items() if bits]
        return bitsets.propagate(starts, arrows)

    @cached_property
    def varying(self) -> set[Hashable]:
        """What may differ among the work-items of a group."""
        return self.reach([POSITION])

    # Values and memory

    def sources(self, routine: Routine, term: Term) -> Iterator[Dependency]:
        """Yield what an expression's value depends on directly."""
        return self._values.sources(routine, term)

    def address(self, routine: Routine, place: Term) -> Iterator[Dependency]:
        """Yield what a place's address depends on directly."""
        return self._values.address(routine, place)

    def aliases(self, node: Hashable) -> set[Hashable]:
        """Return all names of this memory."""
        if node not in self._aliases:
            names = self.reach([node], _is_alias)
            self._aliases |= dict.fromkeys(names, names)
        return self._aliases[node]

    @cached_property
    def written(self) -> set[Hashable]:
        """Memory, arrays and structs that something may be stored into, under all their names."""
        stores = (edge for edges in self.edges.values() for edge in edges if not _is_alias(edge))
        return self.reach((edge.target for edge in stores if _has_elements(edge.target)), _is_alias)

    def only_reads(self, kernel: Routine, position: int) -> bool:
        """Whether a kernel stores nothing through this pointer among its parameters."""
        return not self.first_opaque and Held(kernel.function.parameters[position]) not in self.written

    def stores_into(self, memory: Collection[Hashable], only: Routine | None = None) -> Iterator[tuple[Routine, Term]]:
        """Yield the targets of assignments to this memory, and the calls of built-ins that store vectors into it."""
        for routine in [only] if only else self.routines.values():
            for term in routine.function.body.walk():
                if term.kind == "assignment":
                    target = term.parts[0].bare
                elif routine.builtin_kind(term) is BuiltinKind.STORE:
                    target = term
                else:
                    continue
                cells = self._values.cells(routine, target if target.is_access else term.parts[-1])
                if not target.variable and any(cell in memory for cell in cells):
                    yield routine, target


def _is_alias(edge: Edge) -> bool:
    return edge.kind == "alias"


def _has_elements(node: Hashable) -> bool:
    return isinstance(node, Held) or (isinstance(node, Variable) and node.type in (ARRAY, OTHER))
