"""Gaussian-process regression whose covariance is a weighted sum of kernels, with weights learned from the data."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array

_FITTING_STEPS = 8
_TRUST_IN_GUESSES = 2.0  # as much as in that many observations


class CovarianceKernel(NamedTuple):
    """The product of a linear kernel and a radial (squared-exponential) one, with the features of some points."""

    deviation: float  # a first guess at how much this kernel explains
    linear: Array | None = None
    radial: Array | None = None  # in units of the length scale

    def of_points(self, points: Array) -> "CovarianceKernel":
        linear = None if self.linear is None else self.linear[points]
        radial = None if self.radial is None else self.radial[points]
        return CovarianceKernel(self.deviation, linear, radial)

    def covariance(self, other: "CovarianceKernel") -> Array:
        """Between each of its own points and each of the other's."""
        product: Array | float = 1.0
        if self.linear is not None and other.linear is not None:
            product = self.linear @ other.linear.T
        if self.radial is not None and other.radial is not None:
            exponent = self.radial @ other.radial.T
            exponent -= 0.5 * _squared_norms(self.radial)[:, None]
            exponent -= 0.5 * _squared_norms(other.radial)
            product = product * np.exp(exponent, out=exponent)
        return np.asarray(product)

    def variance(self) -> Array | float:
        return 1.0 if self.linear is None else _squared_norms(self.linear)


CovarianceKernels = Mapping[str, CovarianceKernel]


class Posterior:
    """A joint normal distribution of the values at some points."""

    def __init__(self, mean: Array, kernels: CovarianceKernels, weights: Mapping[str, float], explained: Array) -> None:
        """`explained` times its transpose is what the observations take off the prior covariance."""
        self.mean = mean
        self._kernels = kernels
        self._weights = weights
        self._explained = explained
        prior = sum(weights[name] * kernel.variance() for name, kernel in kernels.items())
        self.deviation = np.sqrt(np.maximum(prior - _squared_norms(explained), 1e-8))

    def covariance(self, points: Array) -> Array:
        kernels = {name: kernel.of_points(points) for name, kernel in self._kernels.items()}
        prior = sum(self._weights[name] * kernel.covariance(kernel) for name, kernel in kernels.items())
        return np.asarray(prior - self._explained[points] @ self._explained[points].T)


class GaussianProcess:
    def __init__(self, kernels: CovarianceKernels, residuals: Array, noise: Array, noise_deviation: float) -> None:
        """`residuals` are the observations less their prior mean.

        `noise` is each one's variance, up to a factor whose root is guessed as `noise_deviation`.
        """
        self._kernels = kernels
        matrices = np.stack([*(kernel.covariance(kernel) for kernel in kernels.values()), np.diag(noise)])
        guesses = np.array([*(kernel.deviation for kernel in kernels.values()), noise_deviation]) ** 2
        weights = _fitted_weights(matrices, guesses, residuals)
        self._weights = dict(zip(kernels, weights[:-1].tolist(), strict=True))
        self.noise_variance = float(weights[-1])
        self._whitening = np.linalg.inv(np.linalg.cholesky(_weighted_sum(weights, matrices)))
        self._whitened = self._whitening @ residuals

    def predict(self, kernels: CovarianceKernels, prior_mean: Array) -> Posterior:
        """At the points whose features these kernels have."""
        cross = sum(self._weights[name] * kernel.covariance(self._kernels[name]) for name, kernel in kernels.items())
        explained = np.asarray(cross) @ self._whitening.T
        return Posterior(prior_mean + explained @ self._whitened, kernels, self._weights, explained)


def _fitted_weights(matrices: Array, guesses: Array, residuals: Array) -> Array:
    """Steps towards the likeliest weights: each kernel's share of the residuals, over what it was expected to have."""
    weights = guesses
    flat = matrices.reshape(len(matrices), -1)
    for _ in range(_FITTING_STEPS):
        inverse = np.linalg.inv(_weighted_sum(weights, matrices))
        coefficients = inverse @ residuals
        found = weights**2 * (flat @ np.outer(coefficients, coefficients).ravel())
        expected = weights * (flat @ inverse.ravel())
        weights = (found + _TRUST_IN_GUESSES * guesses) / (np.maximum(expected, 0) + _TRUST_IN_GUESSES)
    return weights


def _weighted_sum(weights: Array, matrices: Array) -> Array:
    """With a jitter that keeps it positive definite."""
    return np.asarray(np.tensordot(weights, matrices, 1) + 1e-6 * np.eye(matrices.shape[1]))


def _squared_norms(features: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", features, features))
