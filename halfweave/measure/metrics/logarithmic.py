"""Metrics of the differences between logarithms, for outputs that span many orders of magnitude."""

from .differences import Differences, rms
from .metric import Metric


class Male(Metric):
    name = "male"
    title = "MALE"
    settings = ("floor",)
    distance = "logarithmic"

    def compute(self, differences: Differences) -> float:
        return float(differences.logarithmic.mean())


class Rmsle(Metric):
    name = "rmsle"
    title = "RMSLE"
    settings = ("floor",)
    distance = "logarithmic"

    def compute(self, differences: Differences) -> float:
        return rms(differences.logarithmic)
