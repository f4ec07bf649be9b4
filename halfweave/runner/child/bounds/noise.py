"""Tell whether two sets of passes give different outputs, even if races make each set vary."""

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations, product

import numpy as np

from halfweave.core.arrays import Array, as_doubles

Outputs = Mapping[Hashable, Array]  # of one pass

_BEYOND_NOISE = 100  # times the distance within a set


def differ_at_all(first: Outputs, second: Outputs) -> bool:
    return any(_distance(first[name], second[name]) for name in first)


def differ_beyond_noise(first: Sequence[Outputs], second: Sequence[Outputs]) -> bool:
    """Where each set agrees with itself, as it does without races, one bit is enough."""
    for name in first[0]:
        noise = max(_distance(a[name], b[name]) for passes in (first, second) for a, b in combinations(passes, 2))
        if min(_distance(a[name], b[name]) for a, b in product(first, second)) > _BEYOND_NOISE * noise:
            return True
    return False


def _distance(first: Array, second: Array) -> float:
    """The largest difference of two elements. It is zero only if all bits are the same."""
    bits = f"u{first.itemsize}"
    differs = first.view(bits) != second.view(bits)
    if not differs.any():
        return 0.0
    with np.errstate(all="ignore"):
        a, b = (as_doubles(values[differs]).astype(np.float64) for values in (first, second))
        largest = float(np.abs(a - b).max())
    return math.inf if math.isnan(largest) else max(largest, math.ulp(0))
