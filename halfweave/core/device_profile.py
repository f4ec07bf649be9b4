"""A device's profile: the best rates that small benchmarks measured on it."""

import math
from itertools import pairwise

from .formats import FLOAT
from .frozen import Frozen


class Rates(Frozen):
    """How fast the device moves and computes values of one format, in vectors of one width."""

    format: str
    width: int
    bytes_per_second: float | None  # far beyond the caches
    operations_per_second: float | None  # none if the device does not compute in it


class Conversion(Frozen):
    """How fast the device converts between two formats."""

    wide: str
    narrow: str
    width: int
    seconds: float  # for one value, there and back, with the whole device at work


class Subnormals(Frozen):
    """What the device does with a format's subnormal numbers."""

    format: str
    kept: bool  # or else flushed to zero
    slowdown: float


class Profile(Frozen):
    """All that was measured of a device. Unless it is `complete`, it has only what a roofline needs."""

    complete: bool
    vector_width: int  # of floats, that the device says it has
    rates: tuple[Rates, ...]
    bandwidths: tuple[tuple[int, float], ...]  # bytes in use, the fewest first, and bytes a second
    launch_seconds: float  # on the host's clock, for each of many launches that do nothing
    conversions: tuple[Conversion, ...] = ()
    subnormals: tuple[Subnormals, ...] = ()

    def peak(self, format_: str) -> float | None:
        """Operations a second, at the best width."""
        measured = [rates.operations_per_second for rates in self.rates if rates.format == format_]
        return max(filter(None, measured), default=None)

    def rate(self, format_: str) -> float:
        """The peak, or float's for a format that the device has to emulate."""
        return self.peak(format_) or self.peak(FLOAT) or math.inf

    def bandwidth(self, in_use: float = math.inf) -> float:
        """Bytes a second, for buffers of so many bytes in all. Caches make it higher for small ones."""
        beyond_caches = max((rates.bytes_per_second or 0 for rates in self.rates), default=0)
        points = [(size, max(rate, beyond_caches)) for size, rate in self.bandwidths]
        for (small, fast), (large, slow) in pairwise(points):
            if in_use < large:
                # A straight line between the two points, where both axes are logarithmic.
                fraction = math.log(max(in_use / small, 1)) / math.log(large / small)
                return float(fast * (slow / fast) ** fraction)
        return points[-1][1]

    def conversion_seconds(self, wide: str, narrow: str) -> float:
        """The time for one value at the best width, or zero if that was not measured."""
        return min(
            (
                conversion.seconds
                for conversion in self.conversions
                if (conversion.wide, conversion.narrow) == (wide, narrow)
            ),
            default=0,
        )
