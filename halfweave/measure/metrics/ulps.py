"""Metrics in units in the last place of the output's declared type."""

import math

from .differences import Differences
from .metric import Metric


class MaxUlp(Metric):
    name = "max_ulp"
    power = math.inf
    other_names = ("ulp",)
    distance = "in_ulps"

    def compute(self, differences: Differences) -> float:
        return float(differences.in_ulps.max())


class MeanUlp(Metric):
    name = "mean_ulp"
    power = 1
    distance = "in_ulps"

    def compute(self, differences: Differences) -> float:
        return float(differences.in_ulps.mean())
