"""What a device was measured to do at best."""

import math
from itertools import pairwise

from .formats import FLOAT
from .frozen import Frozen


class Rates(Frozen):
    format: str
    width: int
    bytes_per_second: float | None  # far beyond the caches
    operations_per_second: float | None  # none if the device does not compute in it


class Conversion(Frozen):
    wide: str
    narrow: str
    width: int
    seconds: float  # for one value, there and back, with the whole device at work


class Subnormals(Frozen):
    format: str
    kept: bool  # or else flushed to zero
    slowdown: float


class Profile(Frozen):
    """A brief one has only what a roofline needs."""

    complete: bool
    vector_width: int  # of floats, that the device says it has
    rates: tuple[Rates, ...]
    bandwidths: tuple[tuple[int, float], ...]  # bytes in use, the fewest first, and bytes a second
    launch_seconds: float  # on the host's clock, for each of many launches that do nothing
    conversions: tuple[Conversion, ...] = ()
    subnormals: tuple[Subnormals, ...] = ()

    def peak(self, format_: str) -> float | None:
        """Operations a second, at the best width."""
        return max(
            filter(None, (one.operations_per_second for one in self.rates if one.format == format_)), default=None
        )

    def rate(self, format_: str) -> float:
        """What a device lacks is emulated in float."""
        return self.peak(format_) or self.peak(FLOAT) or math.inf

    def bandwidth(self, in_use: float = math.inf) -> float:
        """For buffers of so many bytes in all, since caches hold the smaller ones."""
        best = max((one.bytes_per_second or 0 for one in self.rates), default=0)
        points = [(size, max(rate, best)) for size, rate in self.bandwidths]
        for (small, fast), (large, slow) in pairwise(points):
            if in_use < large:
                return float(fast * (slow / fast) ** (math.log(max(in_use / small, 1)) / math.log(large / small)))
        return points[-1][1]

    def conversion_seconds(self, wide: str, narrow: str) -> float:
        return min((one.seconds for one in self.conversions if (one.wide, one.narrow) == (wide, narrow)), default=0)
