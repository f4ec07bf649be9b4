"""The weighted hypervolume of a front, and how much measuring a variant is expected to improve it."""

import math
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array

from .error_model import ErrorScale

_STEPS = 64
_SLOWEST = 0.5  # a speedup below this adds nothing
# What a decade of error counts for, against one far below the budget.
_NEAR_BUDGET, _FAR_OVER_BUDGET = 2.0, 0.2
_AT_BUDGET, _AT_ZERO = 1.5, 2.0  # two single errors that count for as many decades


class Normal(NamedTuple):
    """A normal distribution for each of some variants."""

    mean: Array
    deviation: Array


class Hypervolume:
    """The area under a front of speedup over log error, with the errors near the budget counting most.

    A front is given as its attainment curve: the best speedup at each of some levels of error.
    """

    def __init__(self, scale: ErrorScale, budget: float | None) -> None:
        """`budget` is in decades."""
        top = scale.highest_working
        centre = top if budget is None else min(max(budget, scale.lowest), top)
        edges = np.linspace(scale.lowest, top, _STEPS + 1)
        levels = (edges[:-1] + edges[1:]) / 2
        density = np.ones(_STEPS)
        density[abs(levels - centre) < 1] = _NEAR_BUDGET
        density[levels > centre + 1] = _FAR_OVER_BUDGET
        self._levels = np.append(levels, [scale.lowest + 0.01, centre])
        self.weights = np.append(density * np.diff(edges), [_AT_ZERO, _AT_BUDGET])

    def attainment(self, log_errors: Array, speedups: Array) -> Array:
        within_level = np.where(log_errors[:, None] <= self._levels, speedups[:, None], 0)
        return np.asarray(within_level.max(axis=0, initial=_SLOWEST))

    def of(self, attainment: Array) -> float:
        return float(self.weights @ (attainment - _SLOWEST))

    def expected_rises(self, attainment: Array, log_errors: Normal, log_speedups: Normal) -> Array:
        """How much each variant is expected to raise the curve at each level."""
        steps, step_of_level = np.unique(attainment, return_inverse=True)
        excess = _expected_excess(log_speedups.mean[:, None], log_speedups.deviation[:, None], np.log(steps))
        chance = normal_cdf((self._levels - log_errors.mean[:, None]) / log_errors.deviation[:, None])
        return np.asarray(chance * (steps * excess)[:, step_of_level])


def normal_cdf(z: Array) -> Array:
    """To within 2e-4. SciPy's takes longer to load than a small search to run."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.7988 * z * (1 + 0.04417 * z * z)))


def _expected_excess(mean: Array, deviation: Array, threshold: Array) -> Array:
    """The expected amount by which a normal value exceeds the threshold."""
    z = (mean - threshold) / deviation
    density = np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
    return np.asarray(deviation * np.maximum(z * normal_cdf(z) + density, 0))
