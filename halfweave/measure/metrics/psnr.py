"""The peak signal-to-noise ratio, which is the usual metric for pictures."""

import math
import sys

from .differences import Differences
from .metric import Metric


class Psnr(Metric):
    name = "psnr"
    power = 2
    title = "PSNR"
    unit = "dB"
    higher_is_better = True
    perfect = 300.0  # in place of infinity, which JSON lacks
    settings = ("peak",)
    is_for_pictures = True

    def compute(self, differences: Differences) -> float:
        if differences.rmse == 0:
            return self.perfect
        reference = differences.reference
        peak = reference.settings.peak or reference.whole.largest or 1.0
        noise = min(differences.rmse, sys.float_info.max)
        return min(20 * (math.log10(peak) - math.log10(noise)), self.perfect)

    def loss(self, figure: float) -> float:
        return _ratio_of(-figure)

    def figure_of(self, loss: float) -> float:
        return min(-20 * math.log10(loss), self.perfect) if loss else self.perfect

    def share_of_budget(self, figure: float, budget: float) -> float:
        return _ratio_of(budget - figure)

    def budget_warning(self, budget: float) -> str | None:
        if budget >= 1:
            return None
        return f"for psnr it is a floor in dB, such as 40, so {budget:g} accepts almost any error"


def _ratio_of(decibels: float) -> float:
    """A ratio of amplitudes, kept inside double's range."""
    return 10 ** min(decibels / 20, 300)
