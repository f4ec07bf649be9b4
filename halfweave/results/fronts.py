"""Pareto fronts."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def undominated(points: Sequence[tuple[float, float, Item]]) -> list[Item]:
    """The items that no other beats in one cost without losing in the other, by their first cost."""
    if not points:
        return []
    import moocore  # not needed by the many short commands and child processes

    kept = moocore.is_nondominated([point[:2] for point in points], keep_weakly=True)
    return [
        point[2] for point in sorted((p for p, keep in zip(points, kept, strict=True) if keep), key=lambda p: p[:2])
    ]
