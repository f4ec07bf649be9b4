"""What metrics are computed from: a reference's values, and how far an output is from each. All of it is in double.

Several metrics share these arrays, and every variant is compared with the same reference, so each is made only once.
"""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FORMATS, round_to
from halfweave.measure.magnitudes import Magnitudes, rms

# The ways to give one value's error. Results store these names.
Distance = Literal["absolute", "relative", "in_ulps", "logarithmic"]


class Settings(NamedTuple):
    """The keys under a campaign's [quality] that adjust a metric."""

    floor: float | None = None
    peak: float | None = None
    tolerance: float | None = None


class FiniteReference:
    """Finite values of one output of the reference."""

    def __init__(self, values: Array, declared: str, settings: Settings, whole: Magnitudes | None = None) -> None:
        """If they are a chunk, `whole` is of all that are scored together."""
        self.values = values
        self.declared = declared  # the output's type in the kernel
        self.format = FORMATS.get(declared)  # None for an integer type
        self.settings = settings
        self.whole = whole or Magnitudes(lambda: [self.magnitudes])

    @cached_property
    def doubles(self) -> Array:
        return self.values.astype(np.float64, copy=False)

    @cached_property
    def magnitudes(self) -> Array:
        return np.abs(self.doubles)

    @cached_property
    def rounded(self) -> Array:
        """The values as the declared format holds them."""
        return round_to(self.doubles, self.declared).astype(np.float64, copy=False)

    @cached_property
    def divisors(self) -> Array:
        """The magnitudes, raised to the floor. By default that is the smallest one that is not zero."""
        return np.maximum(self.magnitudes, self.settings.floor or self.whole.smallest_above_zero or 1.0)

    @cached_property
    def ulps(self) -> Array | float:
        """The spacing of the declared type around each value."""
        if self.format is None:
            return 1.0
        _, exponents = np.frexp(np.maximum(self.magnitudes, self.format.smallest_normal))
        return np.asarray(np.ldexp(1.0, exponents - self.format.significand_bits))

    @cached_property
    def logarithms(self) -> Array:
        return self.logarithms_of(self.doubles)

    def logarithms_of(self, values: Array) -> Array:
        """The decimal logarithms of their magnitudes, which are raised to the floor first."""
        magnitudes = np.abs(values)
        np.maximum(magnitudes, self.settings.floor or self._smallest_magnitude, out=magnitudes)
        return np.asarray(np.log10(magnitudes, out=magnitudes))

    @property
    def _smallest_magnitude(self) -> float:
        if self.format is None:
            return 0.5  # which keeps the integer 0 apart from 1
        return math.ldexp(self.format.smallest_normal, 1 - self.format.significand_bits)


class Differences:
    """How far each of an output's values is from the reference's."""

    def __init__(self, got: Array, reference: FiniteReference) -> None:
        self.got = got
        self.reference = reference

    def by(self, distance: Distance) -> Array:
        distances: Array = getattr(self, distance)
        return distances

    @cached_property
    def absolute(self) -> Array:
        got, wanted = self.got, self.reference.values
        if got.dtype.kind in "iu":
            # Beyond 2**53, different integers become the same double.
            larger = np.maximum(got, wanted).astype(np.uint64)
            smaller = np.minimum(got, wanted).astype(np.uint64)
            return np.asarray((larger - smaller).astype(np.float64))
        difference = got - self.reference.doubles
        return np.asarray(np.abs(difference, out=difference))

    @cached_property
    def relative(self) -> Array:
        return np.asarray(self.absolute / self.reference.divisors)

    @cached_property
    def in_ulps(self) -> Array:
        return np.asarray(self.absolute / self.reference.ulps)

    @cached_property
    def logarithmic(self) -> Array:
        difference = self.reference.logarithms_of(self.got.astype(np.float64, copy=False))
        difference -= self.reference.logarithms
        return np.asarray(np.abs(difference, out=difference))

    @cached_property
    def rmse(self) -> float:
        return rms(self.absolute)
