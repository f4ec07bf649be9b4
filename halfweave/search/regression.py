"""Gaussian-process regression whose covariance is a weighted sum of parts, with weights learned from the data."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array

_FITS = 8
_TRUST_IN_GUESSES = 2.0  # as much as in that many observations


class Part(NamedTuple):
    """Rows are alike by the product of their `linear` features' inner product and their `near` features' closeness."""

    deviation: float  # a first guess at how much this part explains
    linear: Array | None = None
    near: Array | None = None  # in units of the distance over which the likeness fades

    def at(self, rows: Array) -> "Part":
        return Part(self.deviation, *(None if features is None else features[rows] for features in self[1:]))

    def likeness(self, other: "Part") -> Array:
        product: Array | float = 1.0
        if self.linear is not None and other.linear is not None:
            product = self.linear @ other.linear.T
        if self.near is not None and other.near is not None:
            exponent = self.near @ other.near.T
            exponent -= 0.5 * _squares(self.near)[:, None]
            exponent -= 0.5 * _squares(other.near)
            product = product * np.exp(exponent, out=exponent)
        return np.asarray(product)

    def own_likeness(self) -> Array | float:
        return 1.0 if self.linear is None else _squares(self.linear)


def _squares(features: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", features, features))


Parts = Mapping[str, Part]


class Forecast:
    """For some rows, jointly normal."""

    def __init__(self, mean: Array, parts: Parts, weights: Mapping[str, float], explained: Array) -> None:
        self.mean = mean
        self._parts = parts
        self._weights = weights
        self._explained = explained
        prior = sum(weights[name] * part.own_likeness() for name, part in parts.items())
        self.deviation = np.sqrt(np.maximum(prior - _squares(explained), 1e-8))

    def covariance(self, rows: Array) -> Array:
        chosen = {name: part.at(rows) for name, part in self._parts.items()}
        prior = sum(self._weights[name] * part.likeness(part) for name, part in chosen.items())
        return np.asarray(prior - self._explained[rows] @ self._explained[rows].T)


class Regression:
    def __init__(self, parts: Parts, values: Array, noise: Array, noise_deviation: float) -> None:
        """`noise` is each value's variance, up to a factor whose root is guessed as `noise_deviation`."""
        self._parts = parts
        matrices = np.stack([*(part.likeness(part) for part in parts.values()), np.diag(noise)])
        guesses = np.array([*(part.deviation for part in parts.values()), noise_deviation]) ** 2
        weights, jitter = guesses.copy(), 1e-6 * np.eye(len(values))
        flat = matrices.reshape(len(matrices), -1)
        for _ in range(_FITS):
            # A step towards the likeliest weights: each part's share of the values, over what it was expected to have.
            inverse = np.linalg.inv(np.tensordot(weights, matrices, 1) + jitter)
            pull = inverse @ values
            found, expected = weights**2 * (flat @ np.outer(pull, pull).ravel()), weights * (flat @ inverse.ravel())
            weights = (found + _TRUST_IN_GUESSES * guesses) / (np.maximum(expected, 0) + _TRUST_IN_GUESSES)
        self._weights = dict(zip(parts, weights.tolist(), strict=False))
        self.noise_variance = float(weights[-1])
        self._whitening = np.linalg.inv(np.linalg.cholesky(np.tensordot(weights, matrices, 1) + jitter))
        self._whitened = self._whitening @ values

    def forecast(self, parts: Parts, expected: Array) -> Forecast:
        """The values that were fitted are differences from an expectation, and `expected` is that for these rows."""
        cross = sum(self._weights[name] * part.likeness(self._parts[name]) for name, part in parts.items())
        explained = np.asarray(cross) @ self._whitening.T
        return Forecast(expected + explained @ self._whitened, parts, self._weights, explained)
