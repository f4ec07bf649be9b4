"""The acquisition: which variants to measure next, by their expected improvement of the front's hypervolume."""

import math

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.variants import Variant
from halfweave.results.history import History

from .candidates import CandidateRows
from .features import Features
from .gaussian_process import Posterior
from .hypervolume import Normal, normal_cdf
from .surrogate import Prediction, Surrogate

_SMALLEST_BATCH = 10
_SHORTLIST = 200
# The least expected improvement that is worth measuring, as a share of the hypervolume:
_FOR_A_VARIANT = 0.0004
_FOR_A_BATCH = 0.003
_FOR_A_BATCH_IF_STILL = 0.01
# The front stands still if so many of the latest variants have added less than this share.
_RECENT, _STILL = 16, 0.002
_FAIR_CHANCE = 0.1  # that a smaller variant meets the budget


def next_batch(surrogate: Surrogate, history: History, count: int, seed: int, *, insist: bool = False) -> list[Variant]:
    """It is empty once the front has stopped moving, and nothing smaller is likely to meet the budget.

    If the caller `insist`s, it has the `count` best candidates, however little they promise.
    """
    rows = CandidateRows(surrogate, np.random.default_rng([seed, len(surrogate.measured)])).rows()
    if not len(rows):
        return []
    features = Features(surrogate.dataflow, rows)
    prediction = surrogate.predict(features)
    if insist:
        picks = list(_greedy_batch(surrogate, prediction, count, least=0))
    else:
        picks = [
            *_smaller(surrogate, history, features, prediction),
            *_improving(surrogate, history, prediction, count),
        ]
    return [surrogate.dataflow.grid.variant(rows[pick]) for pick in dict.fromkeys(picks)]


def _improving(surrogate: Surrogate, history: History, prediction: Prediction, count: int) -> list[int]:
    """The candidates that are expected to improve the front most, if together they are worth a batch."""
    volume = surrogate.hypervolume.of(surrogate.attainment) or 1
    size = min(count, max(_SMALLEST_BATCH, len(surrogate.dataflow.grid.axes) // 2))
    improvements = _greedy_batch(surrogate, prediction, size, _FOR_A_VARIANT * volume)
    # A batch that is small for want of time is judged as if it were whole.
    share = sum(improvements.values()) / volume * max(_SMALLEST_BATCH / size, 1)
    # Once the leaders have met, the front moves by fresh timings alone, and a new leader repeats those steps.
    is_moving = _volume_before_recent(surrogate) < (1 - _STILL) * volume and not history.rivals.ids
    least = _FOR_A_BATCH if is_moving else _FOR_A_BATCH_IF_STILL
    return list(improvements) if share > least else []


def _volume_before_recent(surrogate: Surrogate) -> float:
    recent = max(_RECENT, len(surrogate.dataflow.grid.axes))
    attainment = surrogate.hypervolume.attainment(surrogate.log_errors[:-recent], surrogate.speedups[:-recent])
    return surrogate.hypervolume.of(attainment)


def _greedy_batch(surrogate: Surrogate, prediction: Prediction, size: int, least: float) -> dict[int, float]:
    """Candidates to measure together, each with what it is expected to add to those before it, down to `least`.

    A pick leaves less to learn about those that are like it, so the next is of another kind.
    """
    shortlist = np.argsort(-surrogate.expected_improvement(prediction))[:_SHORTLIST]
    errors = _Fantasy(prediction.log_errors, shortlist, surrogate.error_model.noise_variance)
    speedups = _Fantasy(prediction.log_speedups, shortlist, surrogate.gain_model.noise_variance)
    attainment = surrogate.attainment
    picks: dict[int, float] = {}
    while len(picks) < min(size, len(shortlist)):
        rises = surrogate.hypervolume.expected_rises(attainment, errors.marginals(), speedups.marginals())
        rises[list(picks)] = -1
        improvements = rises @ surrogate.hypervolume.weights
        pick = int(np.argmax(improvements))
        if improvements[pick] < least:
            break
        picks[pick] = float(improvements[pick])
        attainment = attainment + rises[pick]
        errors.observe(pick)
        speedups.observe(pick)
    return {int(shortlist[pick]): improvement for pick, improvement in picks.items()}


class _Fantasy:
    """A posterior as it will be once some of its points are measured, if they turn out as expected."""

    def __init__(self, posterior: Posterior, points: Array, noise_variance: float) -> None:
        self._mean = posterior.mean[points]
        self._covariance = posterior.covariance(points)
        self._noise_variance = noise_variance

    def marginals(self) -> Normal:
        return Normal(self._mean, np.sqrt(np.maximum(self._covariance.diagonal(), 1e-8)))

    def observe(self, point: int) -> None:
        with_point = self._covariance[point]
        self._covariance -= np.outer(with_point, with_point) / (max(with_point[point], 0) + self._noise_variance)


def _smaller(surrogate: Surrogate, history: History, features: Features, prediction: Prediction) -> list[int]:
    """For each of the two smallest sizes of the buffers that may meet the budget, the candidate likeliest to."""
    eligible = [row for row, variant in surrogate.successful.items() if variant.key in history.eligible_ids]
    smallest_so_far = Features(surrogate.dataflow, np.array(eligible, int)).bytes.min() if eligible else math.inf
    limit = surrogate.scale.highest_working if surrogate.log_budget is None else surrogate.log_budget + 1e-9
    chance = normal_cdf((limit - prediction.log_errors.mean) / prediction.log_errors.deviation)
    is_hopeful = (features.bytes < smallest_so_far) & (chance > _FAIR_CHANCE)
    score = chance + 0.01 * prediction.log_speedups.mean
    sizes = np.unique(features.bytes[is_hopeful])[:2]
    return [int(np.argmax(np.where(is_hopeful & (features.bytes == size), score, -np.inf))) for size in sizes]
