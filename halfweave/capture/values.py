"""Turn the bytes of a value into the numbers that a campaign writes for it, and those into its table."""

import math
from collections.abc import Iterator
from typing import Any

from halfweave.core.arrays import Array
from halfweave.core.layouts import Layout

Number = int | float


def numbers_of(raw: Array, layout: Layout) -> tuple[Number, ...]:
    """Those of one element, leaf by leaf."""
    return tuple(_shortest(number) for values in layout.unpack(raw).values() for number in values.flat)


def _shortest(number: Any) -> Number:
    if number.dtype.kind in "iu":
        return int(number)
    short = float(str(number))
    return short if number.dtype.type(short) == number else float(number)


def written_value(layout: Layout, numbers: Iterator[Any]) -> Any:
    """It takes as many of the numbers, or of the expressions in their place, as an element has."""
    table: dict[str, Any] = {}
    for leaf in layout.leaves:
        value = [next(numbers) for _ in range(math.prod(leaf.shape))] if leaf.shape else next(numbers)
        if not leaf.path:
            return value
        inner = table
        for name in leaf.path[:-1]:
            inner = inner.setdefault(name, {})
        inner[leaf.path[-1]] = value
    return table


def names_of_numbers(name: str, layout: Layout) -> list[str]:
    return [(name, *leaf.path)[-1] for leaf in layout.leaves for _ in range(math.prod(leaf.shape))]
