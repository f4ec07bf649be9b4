"""The values that a site holds, and those that its fitted formats are fitted to."""

from .frozen import Frozen


class Range(Frozen):
    """The finite values that a site holds during a pass of the original."""

    lowest: float
    highest: float
    smallest: float | None  # magnitude, other than zero
    # Of a buffer, at the start and the end of the pass: by n, how many magnitudes are from 2^n to below 2^(n+1).
    histogram: dict[int, int] = {}

    @property
    def largest(self) -> float:
        return max(abs(self.lowest), abs(self.highest))

    def joined_with(self, other: "Range") -> "Range":
        exponents = sorted({*self.histogram, *other.histogram})
        return Range(
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
            smallest=min(filter(None, (self.smallest, other.smallest)), default=None),
            histogram={n: self.histogram.get(n, 0) + other.histogram.get(n, 0) for n in exponents},
        )


class Fit(Frozen):
    """The range of each buffer's site over whole passes, on the campaign's own inputs and those under [[validate]]."""

    of_sites: dict[str, Range] = {}
    cases: tuple[str, ...] = ()  # the fingerprints of the latter
    problem: str | None = None  # why they are not known
