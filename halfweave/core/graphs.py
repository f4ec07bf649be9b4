"""Two small graph algorithms, for aliased declarations, swapped buffers, tied sites and callees."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def connected(nodes: Iterable[Node], joins: Iterable[Sequence[Node]]) -> list[set[Node]]:
    """The connected components, in the order of their first nodes. Each join puts its nodes in one component."""
    component_of = {node: {node} for node in nodes}
    for join in joins:
        for node in join[1:]:
            small, large = sorted((component_of[join[0]], component_of[node]), key=len)
            if small is not large:
                large |= small
                component_of |= dict.fromkeys(small, large)
    return list({id(component): component for component in component_of.values()}.values())


def reachable(starts: Iterable[Node], leads_to: Mapping[Node, Iterable[Node]]) -> set[Node]:
    """These nodes, and all that they lead to in turn."""
    reached = set(starts)
    pending = list(reached)
    while pending:
        for successor in leads_to.get(pending.pop(), ()):
            if successor not in reached:
                reached.add(successor)
                pending.append(successor)
    return reached
