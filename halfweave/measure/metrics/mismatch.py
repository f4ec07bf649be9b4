"""The share of an output's values that differ from the reference's by more than a tolerance."""

import numpy as np

from .differences import Differences
from .metric import Metric


class Mismatch(Metric):
    name = "mismatch"
    power = 1
    settings = ("floor", "tolerance")

    def compute(self, differences: Differences) -> float:
        reference, settings = differences.reference, differences.reference.settings
        allowed = np.maximum((settings.tolerance or 0) * reference.magnitudes, settings.floor or 0)
        differs = differences.absolute > allowed
        if reference.format is not None:
            # The kernel's own type can do no better than the reference rounded to it.
            differs &= differences.got != reference.rounded
        return int(np.count_nonzero(differs)) / differs.size
