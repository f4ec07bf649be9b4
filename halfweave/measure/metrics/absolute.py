"""Metrics of the plain differences between an output and its reference."""

from .differences import Differences
from .metric import Metric


class Nrmse(Metric):
    name = "nrmse"
    title = "NRMSE"
    default_budget = 1e-3

    def compute(self, differences: Differences) -> float:
        return differences.rmse / (differences.reference.rms or 1.0)


class Rmse(Metric):
    name = "rmse"
    title = "RMSE"

    def compute(self, differences: Differences) -> float:
        return differences.rmse


class Mse(Metric):
    name = "mse"
    title = "MSE"

    def compute(self, differences: Differences) -> float:
        return differences.rmse * differences.rmse


class Mae(Metric):
    name = "mae"
    other_names = ("mean_abs",)
    title = "MAE"

    def compute(self, differences: Differences) -> float:
        return float(differences.absolute.mean())


class MaxAbsolute(Metric):
    name = "max_abs"
    other_names = ("max",)

    def compute(self, differences: Differences) -> float:
        return float(differences.absolute.max())
