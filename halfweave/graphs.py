"""Groups of things that belong together: aliased declarations, swapped buffers, tied sites."""

from collections.abc import Hashable, Iterable, Sequence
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
