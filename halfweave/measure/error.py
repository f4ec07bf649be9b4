"""Error metrics, computed in double. docs/measuring.md defines them."""

import math
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array, as_doubles
from halfweave.core.formats import FORMATS, dtype_of, round_to

MAX_PSNR = 300.0
CUSTOM = "custom"  # the metric that a Python function computes
_DISTANCES = {
    **dict.fromkeys(("max_rel", "mean_rel", "rms_rel"), "relative"),
    **dict.fromkeys(("max_ulp", "mean_ulp"), "in_ulps"),
    **dict.fromkeys(("male", "rmsle"), "logarithmic"),
}


class Settings(NamedTuple):
    floor: float | None = None
    peak: float | None = None
    tolerance: float | None = None


class NonFinite(Exception):
    """An output has a NaN or an infinity that the reference lacks, or the other way round."""

    def __init__(self, count: int, index: int, got: float, wanted: float) -> None:
        self.count, self.index, self.got, self.wanted = count, index, got, wanted


def _rms(values: Array) -> float:
    """Squares can leave double's range long before the values do."""
    with np.errstate(all="ignore"):
        squares = float(np.einsum("i,i", values, values))
        if 1e-200 < squares < math.inf:
            return math.sqrt(squares / values.size)
        largest = float(np.abs(values).max())
        if not 0 < largest < math.inf:
            return largest
        return largest * math.sqrt(float(np.mean(np.square(values / largest))))


class Reference:
    """One output of the reference, with what every comparison needs of it."""

    def __init__(self, values: Array, declared: str, settings: Settings) -> None:
        self.all = values.reshape(-1)
        self.declared = declared
        self.settings = settings
        self.finite = np.isfinite(self.all)
        self.left_out = int(self.all.size - np.count_nonzero(self.finite))
        self.values = self.all[self.finite] if self.left_out else self.all

    @cached_property
    def doubles(self) -> Array:
        return self.values.astype(np.float64, copy=False)

    @cached_property
    def magnitudes(self) -> Array:
        return np.abs(self.doubles)

    @cached_property
    def rms(self) -> float:
        return _rms(self.doubles)

    @cached_property
    def divisors(self) -> Array:
        """Without a floor, only zeros are raised: to the smallest magnitude that is not zero."""
        nonzero = self.magnitudes[self.magnitudes > 0]
        return np.maximum(self.magnitudes, self.settings.floor or (nonzero.min() if nonzero.size else 1.0))

    @cached_property
    def ulps(self) -> Array | float:
        """The spacing of the declared type around each value."""
        if self.declared not in FORMATS:
            return 1.0
        limits = np.finfo(dtype_of(self.declared))
        _, exponents = np.frexp(np.maximum(self.magnitudes, float(limits.smallest_normal)))
        return np.asarray(np.ldexp(1.0, exponents - 1 - limits.nmant))

    def logarithms(self, values: Array) -> Array:
        least = float(np.finfo(dtype_of(self.declared)).smallest_subnormal) if self.declared in FORMATS else 0.5
        magnitudes = np.abs(values)
        return np.asarray(
            np.log10(np.maximum(magnitudes, self.settings.floor or least, out=magnitudes), out=magnitudes)
        )

    @cached_property
    def own_logarithms(self) -> Array:
        return self.logarithms(self.doubles)

    @cached_property
    def rounded(self) -> Array:
        return round_to(self.doubles, self.declared).astype(np.float64, copy=False)

    def part(self, members: Array) -> "Reference":
        """Some of its finite values, by their positions among those."""
        return Reference(self.values[members], self.declared, self.settings)

    def against(self, values: Array) -> "Comparison":
        got = values.reshape(-1)
        if got.dtype.kind not in "iu":
            got = as_doubles(got)
            if self.left_out or not np.isfinite(got).all():
                same = np.where(self.finite, np.isfinite(got), (got == self.all) | (np.isnan(got) & np.isnan(self.all)))
                if not same.all():
                    first = int(np.argmin(same))
                    raise NonFinite(int(np.count_nonzero(~same)), first, float(got[first]), float(self.all[first]))
                got = got[self.finite]
        return Comparison(got, self)


class Comparison:
    def __init__(self, got: Array, reference: Reference) -> None:
        self.got = got
        self.reference = reference

    def figures(self, metrics: Iterable[str]) -> dict[str, float]:
        with np.errstate(all="ignore"):
            exact = not self.got.size or not self.absolute.any()
        if exact:
            return {name: MAX_PSNR if name == "psnr" else 0.0 for name in metrics}
        with np.errstate(all="ignore"):
            return {name: min(float(METRICS[name](self)), sys.float_info.max) for name in metrics}

    def distances(self, metric: str) -> tuple[str, Array]:
        """Each value's error, in the way that the metric looks at it, and the name of that way."""
        name = _DISTANCES.get(metric, "absolute")
        with np.errstate(all="ignore"):
            return name, getattr(self, name)

    def worst(self, metric: str, among: Array | None = None) -> int | None:
        """The place in the whole output of the value that is furthest off, of all or of those at some positions."""
        if not self.got.size:
            return None
        distances = self.distances(metric)[1]
        at = int(np.argmax(distances) if among is None else among[np.argmax(distances[among])])
        return int(np.flatnonzero(self.reference.finite)[at]) if self.reference.left_out else at

    @cached_property
    def absolute(self) -> Array:
        got, wanted = self.got, self.reference.values
        if got.dtype.kind in "iu":
            # Beyond 2**53, different integers become the same double.
            larger, smaller = (side(got, wanted).astype(np.uint64) for side in (np.maximum, np.minimum))
            return np.asarray((larger - smaller).astype(np.float64))
        difference = got - self.reference.doubles
        return np.asarray(np.abs(difference, out=difference))

    @cached_property
    def rmse(self) -> float:
        return _rms(self.absolute)

    @cached_property
    def relative(self) -> Array:
        return np.asarray(self.absolute / self.reference.divisors)

    @cached_property
    def in_ulps(self) -> Array:
        return np.asarray(self.absolute / self.reference.ulps)

    @cached_property
    def logarithmic(self) -> Array:
        difference = self.reference.logarithms(self.got.astype(np.float64, copy=False))
        difference -= self.reference.own_logarithms
        return np.asarray(np.abs(difference, out=difference))

    def psnr(self) -> float:
        if self.rmse == 0:
            return MAX_PSNR
        peak = self.reference.settings.peak or float(self.reference.magnitudes.max()) or 1.0
        return min(20 * (math.log10(peak) - math.log10(min(self.rmse, sys.float_info.max))), MAX_PSNR)

    def mismatch(self) -> float:
        reference = self.reference
        allowed = np.maximum((reference.settings.tolerance or 0) * reference.magnitudes, reference.settings.floor or 0)
        differs = self.absolute > allowed
        if reference.declared in FORMATS:
            # The kernel's own type can do no better than the reference rounded to it.
            differs &= self.got != reference.rounded
        return int(np.count_nonzero(differs)) / differs.size


METRICS: dict[str, Callable[[Comparison], float]] = {
    "nrmse": lambda of: of.rmse / (of.reference.rms or 1.0),
    "rmse": lambda of: of.rmse,
    "mse": lambda of: of.rmse * of.rmse,
    "mae": lambda of: of.absolute.mean(),
    "max_abs": lambda of: of.absolute.max(),
    "max_rel": lambda of: of.relative.max(),
    "mean_rel": lambda of: of.relative.mean(),
    "rms_rel": lambda of: _rms(of.relative),
    "male": lambda of: of.logarithmic.mean(),
    "rmsle": lambda of: _rms(of.logarithmic),
    "max_ulp": lambda of: of.in_ulps.max(),
    "mean_ulp": lambda of: of.in_ulps.mean(),
    "psnr": Comparison.psnr,
    "mismatch": Comparison.mismatch,
}
