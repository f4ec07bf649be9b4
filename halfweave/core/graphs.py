"""Groups of things that belong together: aliased declarations, swapped buffers, tied sites, callees."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def connected(items: Iterable[Item], joins: Iterable[Sequence[Item]]) -> list[set[Item]]:
    """The items in groups, in the order of their first members. Each join puts its items in one group."""
    groups = {item: {item} for item in items}
    for join in joins:
        for item in join[1:]:
            small, large = sorted((groups[join[0]], groups[item]), key=len)
            if small is not large:
                large |= small
                groups |= dict.fromkeys(small, large)
    return list({id(group): group for group in groups.values()}.values())


def reachable(starts: Iterable[Item], leads_to: Mapping[Item, Iterable[Item]]) -> set[Item]:
    """These items, and all that they lead to in turn."""
    reached = set(starts)
    pending = list(reached)
    while pending:
        for following in leads_to.get(pending.pop(), ()):
            if following not in reached:
                reached.add(following)
                pending.append(following)
    return reached
