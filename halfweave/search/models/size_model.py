"""Stands in for the model of time where the objective is bytes. Those follow from the formats, so it learns nothing."""

import numpy as np

from .features import Features
from .gaussian_process import CovarianceKernel, Posterior


class SizeModel:
    noise_variance = 1e-8

    def predict(self, features: Features) -> Posterior:
        """The logarithm of how many times smaller the buffers are than the start's, with no doubt."""
        count = len(features.rows)
        certain = {"bytes": CovarianceKernel(0, linear=np.zeros((count, 1)))}
        return Posterior(features.log_saving, certain, {"bytes": 0}, explained=np.zeros((count, 0)))
