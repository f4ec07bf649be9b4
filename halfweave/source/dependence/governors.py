"""Find the controls that decide whether each part of a function runs."""

from halfweave.source.text import Span
from halfweave.source.tree import Term

from . import bitsets
from .bitsets import Regions
from .control_flow import Control, Routine, find_controls
from .graph import Dependency, Governors, Graph


class ControlDependence:
    """The controls of one function. A set of them is an integer, with a bit for each by its number."""

    def __init__(self, routine: Routine, graph: Graph) -> None:
        self.controls = find_controls(routine)
        self.control_at = {control.term: control for control in self.controls}
        self._routine = routine
        self._graph = graph
        self._regions = Regions(control.region for control in self.controls)
        self._groups: dict[int, Governors] = {}
        self._nodes: dict[Term, list[Control | Governors]] = {}

    def governing(self, span: Span) -> int:
        return self._regions.holding(span)

    def note(self, term: Term) -> None:
        """Put the node for this term's controls into the graph."""
        self._nodes[term] = self.as_nodes(self.governing(term.span))

    def governors(self, term: Term) -> list[Control | Governors | Routine]:
        return [self._routine, *self._nodes[term]]

    def as_nodes(self, controls: int) -> list[Control | Governors]:
        """Return one node for these controls, unless there are none."""
        if controls.bit_count() < 2:
            return [self.controls[number] for number in bitsets.members(controls)]
        if controls not in self._groups:
            lower = _lower_half(controls)
            [before], [after] = self.as_nodes(lower), self.as_nodes(controls ^ lower)
            group = self._groups[controls] = Governors((before, after))
            self._graph.add(
                "control", map(Dependency, group.halves), [group], self._routine, self._routine.function.body
            )
        return [self._groups[controls]]


def _lower_half(controls: int) -> int:
    """Split a set at the highest bit in which its members' numbers differ, so that similar sets share a half."""
    first, last = next(bitsets.members(controls)), controls.bit_length() - 1
    step = 1 << ((first ^ last).bit_length() - 1)
    middle = last // step * step
    return controls & ((1 << middle) - 1)
