"""Gather the ranges of sites from arrays of their values."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array, as_doubles
from halfweave.core.chunks import chunks_of
from halfweave.core.ranges import Range
from halfweave.core.sites import Site


class Extremes:
    """Values that are not finite do not count."""

    def __init__(self) -> None:
        self._values: dict[str, set[float]] = defaultdict(set)
        self._histograms: dict[str, Counter[int]] = defaultdict(Counter)

    def add(self, site: str, values: ArrayLike) -> None:
        """Keep the lowest, the highest and the one nearest to zero."""
        for chunk in chunks_of(np.asarray(values)):
            array = _finite(chunk)
            if not array.size:
                continue
            lowest, highest = float(array.min()), float(array.max())
            self._values[site] |= {lowest, highest}
            if lowest <= 0 <= highest and lowest != highest:
                magnitudes = np.abs(array)
                magnitudes[magnitudes == 0] = np.inf
                self._values[site].add(float(array.flat[np.argmin(magnitudes)]))

    def count(self, site: str, values: Array) -> None:
        """Add to its histogram."""
        array = _finite(values)
        exponents, counts = np.unique(np.frexp(array[array != 0])[1] - 1, return_counts=True)
        self._histograms[site].update(dict(zip(exponents.tolist(), counts.tolist(), strict=True)))

    def ranges_of(self, sites: Iterable[Site]) -> dict[str, Range]:
        return {site.name: self._range_of(site.name) for site in sites if self._values[site.name]}

    def _range_of(self, site: str) -> Range:
        values, histogram = self._values[site], dict(sorted(self._histograms[site].items()))
        smallest = min((abs(value) for value in values if value), default=None)
        return Range(lowest=min(values), highest=max(values), smallest=smallest, histogram=histogram)


def _finite(values: Array) -> Array:
    array = as_doubles(values)
    finite = np.isfinite(array)
    return array if finite.all() else array[finite]
