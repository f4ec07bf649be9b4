"""Pareto fronts: the points that no other beats in one of two costs without losing in the other."""

from collections.abc import Sequence
from typing import TypeVar

Member = TypeVar("Member")


def undominated(points: Sequence[tuple[float, float, Member]]) -> list[Member]:
    """The front's members, by their first cost. A point is two costs and whatever has them."""
    if not points:
        return []
    import moocore  # not needed by the many short commands and child processes

    is_on_front = moocore.is_nondominated([(first, second) for first, second, _ in points], keep_weakly=True)
    front = [point for point, is_member in zip(points, is_on_front, strict=True) if is_member]
    front.sort(key=lambda point: point[:2])
    return [member for _, _, member in front]
