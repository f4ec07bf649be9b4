"""How much a front is worth, and how much more measuring a variant is expected to make it."""

import math
from collections.abc import Sequence

import numpy as np

from halfweave.core.arrays import Array

from .error_model import Scale
from .regression import Forecast

_STEPS = 64
_SLOWEST = 0.5  # a speedup below this is worth nothing
# What a decade of error counts for, against one far below the budget.
_NEAR_BUDGET, _FAR_OVER_BUDGET = 2.0, 0.2
_AT_BUDGET, _AT_ZERO = 1.5, 2.0  # two single errors that count for as many decades
_SHORTLIST = 200


def _excess(mean: Array, deviation: Array, bar: Array) -> Array:
    """The expected amount by which a normal value exceeds the bar."""
    z = (mean - bar) / deviation
    return np.asarray(deviation * np.maximum(z * _tail(z) + np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi), 0))


def _tail(z: Array) -> Array:
    """The normal distribution function, to within 2e-4. SciPy's takes longer to load than a small search to run."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.7988 * z * (1 + 0.04417 * z * z)))


class Worth:
    """The area under a front of speedup over log error, with the errors near the budget counting most."""

    def __init__(self, scale: Scale, budget: float | None) -> None:
        """`budget` is in decades."""
        top = scale.highest - 0.5
        centre = top if budget is None else min(max(budget, scale.lowest), top)
        edges = np.linspace(scale.lowest, top, _STEPS + 1)
        levels = (edges[:-1] + edges[1:]) / 2
        density = np.where(levels > centre + 1, _FAR_OVER_BUDGET, np.where(abs(levels - centre) < 1, _NEAR_BUDGET, 1))
        self.levels = np.append(levels, [scale.lowest + 0.01, centre])
        self.weights = np.append(density * np.diff(edges), [_AT_ZERO, _AT_BUDGET])

    def staircase(self, errors: Array, speedups: Array) -> Array:
        """The best speedup at each level."""
        return np.asarray(np.where(errors[:, None] <= self.levels, speedups[:, None], 0).max(axis=0, initial=_SLOWEST))

    def of(self, staircase: Array) -> float:
        return float(self.weights @ (staircase - _SLOWEST))

    def rises(self, staircase: Array, errors: tuple[Array, Array], gains: tuple[Array, Array]) -> Array:
        """For each variant and level. Both are a mean and a deviation, of logarithms."""
        bars, step_of = np.unique(staircase, return_inverse=True)
        excess = (bars * _excess(gains[0][:, None], gains[1][:, None], np.log(bars)))[:, step_of]
        return np.asarray(_tail((self.levels - errors[0][:, None]) / errors[1][:, None]) * excess)

    def promise(self, staircase: Array, errors: Forecast, gains: Forecast) -> Array:
        rises = self.rises(staircase, (errors.mean, errors.deviation), (gains.mean, gains.deviation))
        return np.asarray(rises @ self.weights)

    def picks(
        self, staircase: Array, forecasts: Sequence[Forecast], noises: Sequence[float], count: int, least: float
    ) -> list[tuple[int, float]]:
        """Variants to measure together, each with what it adds to those before it, down to `least`.

        The forecasts are of errors and of speedups. A pick makes those of its likes surer, so the next is another kind.
        """
        shortlist = np.argsort(-self.promise(staircase, *forecasts))[:_SHORTLIST]
        means = [forecast.mean[shortlist] for forecast in forecasts]
        covariances = [forecast.covariance(shortlist) for forecast in forecasts]
        picks: dict[int, float] = {}
        while len(picks) < min(count, len(shortlist)):
            errors, gains = (
                (mean, np.sqrt(np.maximum(covariance.diagonal(), 1e-8)))
                for mean, covariance in zip(means, covariances, strict=True)
            )
            rises = self.rises(staircase, errors, gains)
            rises[list(picks)] = -1
            at = int(np.argmax(promises := rises @ self.weights))
            if promises[at] < least:
                break
            picks[at], staircase = float(promises[at]), staircase + rises[at]
            for covariance, noise in zip(covariances, noises, strict=True):
                covariance -= np.outer(covariance[at], covariance[at]) / (max(covariance[at, at], 0) + noise)
        return [(int(shortlist[at]), promise) for at, promise in picks.items()]


def chance_below(errors: Forecast, level: float) -> Array:
    return _tail((level - errors.mean) / errors.deviation)
