"""What metrics need to know of a whole reference, when they see only a chunk of it."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from halfweave.core.arrays import Array

BIAS, FRACTION_BITS, EXPONENTS = 1023, 52, 2048  # of a double


def rms(values: Array) -> float:
    """The root mean square, also where the squares would leave double's range."""
    with np.errstate(all="ignore"):
        squares = float(np.einsum("i,i", values, values))
        if 1e-200 < squares < math.inf:
            return math.sqrt(squares / values.size)
        largest = float(np.abs(values).max())
        if not 0 < largest < math.inf:
            return largest
        return largest * math.sqrt(float(np.mean(np.square(values / largest))))


def power_mean(values: Sequence[float], counts: Sequence[int], power: float) -> float:
    """Each value stands for so many. With an infinite power, it is the largest."""
    largest = max(values)
    # The largest double stands for an overflow.
    if len(values) == 1 or power == math.inf or not 0 < largest < sys.float_info.max:
        return largest
    total = math.fsum(count * (value / largest) ** power for value, count in zip(values, counts, strict=True))
    return float(largest * (total / sum(counts)) ** (1 / power))


def count_by_exponent(magnitudes: Array) -> Array:
    """Zero has the exponent 0."""
    return np.bincount(magnitudes.view(np.int64) >> FRACTION_BITS, minlength=EXPONENTS)


class Magnitudes:
    """Of some finite values. Each figure takes a pass through them, when it is first asked for."""

    def __init__(self, chunks: Callable[[], Iterable[Array]]) -> None:
        """The chunks are flat, and in double."""
        self._chunks = chunks

    @classmethod
    def of(cls, magnitudes: Array) -> "Magnitudes":
        return cls(lambda: [magnitudes])

    def between(self, low: float, high: float = math.inf) -> "Magnitudes":
        """From `low` on, and below `high`."""
        return Magnitudes(lambda: (chunk[(low <= chunk) & (chunk < high)] for chunk in self._chunks()))

    def _filled(self) -> Iterator[Array]:
        return (chunk for chunk in self._chunks() if chunk.size)

    @cached_property
    def _extremes(self) -> list[tuple[int, float, float]]:
        return [(chunk.size, float(chunk.min()), float(chunk.max())) for chunk in self._filled()]

    @property
    def count(self) -> int:
        return sum(count for count, _, _ in self._extremes)

    @cached_property
    def smallest(self) -> float:
        return min((smallest for _, smallest, _ in self._extremes), default=0.0)

    @cached_property
    def largest(self) -> float:
        return max((largest for _, _, largest in self._extremes), default=0.0)

    @cached_property
    def smallest_above_zero(self) -> float:
        """It is 0 if there is none."""
        return self.smallest or self.between(math.ulp(0)).smallest

    @cached_property
    def rms(self) -> float:
        means, counts = zip(*((rms(chunk), chunk.size) for chunk in self._filled()), strict=True)
        return power_mean(means, counts, 2)

    @cached_property
    def by_exponent(self) -> Array:
        return sum(map(count_by_exponent, self._chunks()), np.zeros(EXPONENTS, np.int64))
