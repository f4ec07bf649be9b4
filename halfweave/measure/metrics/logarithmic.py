"""Metrics of the differences between logarithms, for outputs that span many orders of magnitude."""

from halfweave.measure.magnitudes import rms

from .differences import Differences
from .metric import Metric


class Male(Metric):
    name = "male"
    power = 1
    title = "MALE"
    settings = ("floor",)
    distance = "logarithmic"

    def compute(self, differences: Differences) -> float:
        return float(differences.logarithmic.mean())


class Rmsle(Metric):
    name = "rmsle"
    power = 2
    title = "RMSLE"
    settings = ("floor",)
    distance = "logarithmic"

    def compute(self, differences: Differences) -> float:
        return rms(differences.logarithmic)
