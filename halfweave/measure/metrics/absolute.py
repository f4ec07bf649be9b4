"""Metrics of the plain differences between an output and its reference."""

import math

from .differences import Differences
from .metric import Metric


class Nrmse(Metric):
    name = "nrmse"
    power = 2
    title = "NRMSE"
    default_budget = 1e-3

    def compute(self, differences: Differences) -> float:
        return differences.rmse / (differences.reference.whole.rms or 1.0)


class Rmse(Metric):
    name = "rmse"
    power = 2
    title = "RMSE"

    def compute(self, differences: Differences) -> float:
        return differences.rmse


class Mse(Metric):
    name = "mse"
    power = 1
    title = "MSE"

    def compute(self, differences: Differences) -> float:
        return differences.rmse * differences.rmse


class Mae(Metric):
    name = "mae"
    power = 1
    other_names = ("mean_abs",)
    title = "MAE"

    def compute(self, differences: Differences) -> float:
        return float(differences.absolute.mean())


class MaxAbsolute(Metric):
    name = "max_abs"
    power = math.inf
    other_names = ("max",)

    def compute(self, differences: Differences) -> float:
        return float(differences.absolute.max())
