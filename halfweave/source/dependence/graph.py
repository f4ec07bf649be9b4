"""The nodes and the edges of the dependence graph. A `Variable`, a `Control` and a `Routine` are nodes as they are."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from halfweave.source.text import Span
from halfweave.source.tree import Term, Variable

from .control_flow import Control, Routine

POSITION = "position"  # the node for all that differs among the work-items of a group from the start

EdgeKind = Literal["data", "control", "alias"]


@dataclass(eq=False)
class Governors:
    """A node that stands for several controls. Statements share these, or n early returns would take n * n edges."""

    halves: tuple["Control | Governors", "Control | Governors"]


class Held(NamedTuple):
    """The node for what a pointer points to, what a function returns, or what one of the campaign's buffers holds."""

    by: Variable | Routine | str


class Dependency(NamedTuple):
    """A node that a value depends on."""

    node: Hashable
    is_floating: bool = False  # it has an effect only by way of a floating-point value
    is_bounded: bool = False  # or only by way of a clamp, a small mask, or the like


class Edge(NamedTuple):
    kind: EdgeKind
    source: Dependency
    target: Hashable
    routine: Routine
    span: Span


class Hazard(NamedTuple):
    """An access, an integer division or a barrier. Wrong values, or work-items that disagree, make it undefined."""

    routine: Routine
    term: Term
    sources: tuple[Dependency, ...] = ()  # of the address or the divisor


class Graph:
    def __init__(self) -> None:
        self.edges: dict[Hashable, list[Edge]] = defaultdict(list)  # by their source

    def add(
        self, kind: EdgeKind, sources: Iterable[Dependency], targets: Sequence[Hashable], routine: Routine, term: Term
    ) -> None:
        for source in set(sources):
            self.edges[source.node] += [Edge(kind, source, target, routine, term.span) for target in targets]

    def join(self, cell: Hashable, others: Sequence[Hashable], routine: Routine, term: Term) -> None:
        """Make these nodes names of the same memory."""
        self.add("alias", [Dependency(cell)], others, routine, term)
        self.add("alias", map(Dependency, others), [cell], routine, term)


def declares(span: Span, variable: Variable) -> bool:
    return span.start <= variable.offset < span.end
