"""What becomes of a constant's values in another format."""

import math
from functools import lru_cache

import numpy as np

from halfweave.core.formats import DOUBLE, round_to

Numbers = tuple[float, ...]  # one for each lane


def rounded(numbers: Numbers, format_: str) -> Numbers:
    if format_ == DOUBLE:
        return tuple(map(float, numbers))
    if 0 in numbers:  # the cache would take -0.0 for 0.0
        return _rounded(numbers, format_)
    return _rounded_with_cache(numbers, format_)


def _rounded(numbers: Numbers, format_: str) -> Numbers:
    return tuple(round_to(np.array(numbers, np.float64), format_).astype(np.float64).tolist())


_rounded_with_cache = lru_cache(maxsize=4096)(_rounded)


def survive(numbers: Numbers, format_: str) -> bool:
    """Whether none of the numbers becomes zero or infinite in the format."""
    return all(
        _is_ordinary(after) or not _is_ordinary(before)
        for before, after in zip(numbers, rounded(numbers, format_), strict=True)
    )


def _is_ordinary(number: float) -> bool:
    return number != 0 and math.isfinite(number)


def are_same(left: Numbers, right: Numbers) -> bool:
    return all(a == b or (math.isnan(a) and math.isnan(b)) for a, b in zip(left, right, strict=True))
