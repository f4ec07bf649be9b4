"""Metrics of each value's difference over the magnitude of its reference."""

from .differences import Differences, rms
from .metric import Metric


class MaxRelative(Metric):
    name = "max_rel"
    settings = ("floor",)
    distance = "relative"

    def compute(self, differences: Differences) -> float:
        return float(differences.relative.max())


class MeanRelative(Metric):
    name = "mean_rel"
    other_names = ("mre",)
    settings = ("floor",)
    distance = "relative"

    def compute(self, differences: Differences) -> float:
        return float(differences.relative.mean())


class RmsRelative(Metric):
    name = "rms_rel"
    other_names = ("rmsre",)
    settings = ("floor",)
    distance = "relative"

    def compute(self, differences: Differences) -> float:
        return rms(differences.relative)
