"""Metrics of each value's difference over the magnitude of its reference."""

import math

from halfweave.measure.magnitudes import rms

from .differences import Differences
from .metric import Metric


class MaxRelative(Metric):
    name = "max_rel"
    power = math.inf
    settings = ("floor",)
    distance = "relative"

    def compute(self, differences: Differences) -> float:
        return float(differences.relative.max())


class MeanRelative(Metric):
    name = "mean_rel"
    power = 1
    other_names = ("mre",)
    settings = ("floor",)
    distance = "relative"

    def compute(self, differences: Differences) -> float:
        return float(differences.relative.mean())


class RmsRelative(Metric):
    name = "rms_rel"
    power = 2
    other_names = ("rmsre",)
    settings = ("floor",)
    distance = "relative"

    def compute(self, differences: Differences) -> float:
        return rms(differences.relative)
