"""Predicts the logarithm of a variant's speedup from its bytes, operations and conversions."""

from collections.abc import Sequence

import numpy as np

from halfweave.core.arrays import Array
from halfweave.measure.timing import FEWEST_PAIRS
from halfweave.results.measurement import Measurement

from .features import Features
from .gaussian_process import CovarianceKernel, CovarianceKernels, GaussianProcess, Posterior
from .prior import Prior

_SLOWEST = 0.4  # how much slower than this a variant is does not matter, and would swamp what does
_NOISE = 0.03  # of a first timing
_SHARED_NOISE = 0.3  # the part of its variance that more rounds do not lower


class TimeModel:
    def __init__(self, features: Features, measurements: Sequence[Measurement], prior: Prior | None) -> None:
        """`features` has a row for each of the measurements."""
        self._prior = prior
        log_speedups = np.log([max(variant.gain, _SLOWEST) for variant in measurements])
        noise = np.array([_relative_noise(variant) for variant in measurements])
        residuals = log_speedups - self._prior_mean(features)
        self._process = GaussianProcess(self._kernels(features), residuals, noise, _NOISE)
        self.noise_variance = self._process.noise_variance * (1 + _SHARED_NOISE)

    def predict(self, features: Features) -> Posterior:
        return self._process.predict(self._kernels(features), self._prior_mean(features))

    def _prior_mean(self, features: Features) -> Array:
        """With no profile, halfway between a kernel that waits only for memory and one that never does."""
        return self._prior.log_speedups(features) if self._prior else 0.5 * features.log_saving

    def _kernels(self, features: Features) -> CovarianceKernels:
        dataflow, grid = features.dataflow, features.dataflow.grid
        operations, conversions = dataflow.operation_shares, dataflow.conversion_shares
        totals = np.column_stack(
            [
                features.log_saving,
                1 - features.in_double @ operations,
                features.in_narrow @ operations,
                *(2 * kind @ conversions for kind in features.conversions),
            ]
        )
        # The guessed weights can be far off, so each operation, buffer and conversion has an effect of its own too.
        details = np.hstack(
            [
                ~features.in_double * np.sqrt(operations),
                np.log2(8 / features.widths) * np.sqrt(dataflow.stored / (dataflow.stored.sum() or 1)),
                *(kind * np.sqrt(conversions) for kind in features.conversions),
            ]
        )
        formats = features.one_hot(grid.formats) / np.sqrt(len(grid.formats) or 1)
        kernels = {
            "totals": CovarianceKernel(0.3, linear=np.column_stack([np.ones(len(totals)), totals])),
            "bottleneck": CovarianceKernel(0.1, radial=totals / 0.6),
            "details": CovarianceKernel(0.1, linear=details),
            "compiler": CovarianceKernel(0.05, radial=1.5 * np.hstack([details, formats])),
        }
        if other_columns := [column for column in range(len(grid.axes)) if column not in grid.formats]:
            choices = features.one_hot(other_columns)
            kernels["choices"] = CovarianceKernel(0.15, linear=choices)
            # The best work-group size moves with the formats.
            kernels["choices and formats"] = CovarianceKernel(0.1, radial=np.hstack([0.8 * choices, totals / 0.8]))
        return kernels


def _relative_noise(variant: Measurement) -> float:
    """The variance of its speedup, up to a factor. The original has no pairs, and its speedup is 1 by definition."""
    return _SHARED_NOISE + FEWEST_PAIRS / variant.pairs if variant.pairs else 0.01
