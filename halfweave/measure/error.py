"""Compare a variant's output with the reference's: first its NaNs and infinities, then the rest by any metric."""

import sys
from collections.abc import Iterable

import numpy as np

from halfweave.core.arrays import Array, as_doubles

from .magnitudes import Magnitudes
from .metrics import METRICS, metric_of
from .metrics.differences import Differences, FiniteReference, Settings


class NonFinite(Exception):
    """An output has a NaN or an infinity that the reference lacks, or the other way round."""

    def __init__(self, count: int, index: int, got: float, wanted: float) -> None:
        self.count = count
        # The first such value.
        self.index = index
        self.got = got
        self.wanted = wanted


class Reference(FiniteReference):
    """A reference's output, or a chunk of one. Values that are not finite have to be matched, and are not scored."""

    def __init__(self, values: Array, declared: str, settings: Settings, whole: Magnitudes | None = None) -> None:
        self.all = values.reshape(-1)
        self.finite = np.isfinite(self.all)
        self.left_out = int(self.all.size - np.count_nonzero(self.finite))
        super().__init__(self.all[self.finite] if self.left_out else self.all, declared, settings, whole)

    def position_of(self, finite: int) -> int:
        """Among all its values, of the one at this position among the finite ones."""
        return int(np.flatnonzero(self.finite)[finite]) if self.left_out else finite

    def against(self, values: Array) -> "OutputComparison":
        got = values.reshape(-1)
        if got.dtype.kind not in "iu":
            got = as_doubles(got)
            if self.left_out or not np.isfinite(got).all():
                self._check_finite_alike(got)
                got = got[self.finite]
        return OutputComparison(got, self)

    def _check_finite_alike(self, got: Array) -> None:
        is_equal = (got == self.all) | (np.isnan(got) & np.isnan(self.all))
        is_wrong = ~np.where(self.finite, np.isfinite(got), is_equal)
        if is_wrong.any():
            first = int(np.argmax(is_wrong))
            raise NonFinite(int(np.count_nonzero(is_wrong)), first, float(got[first]), float(self.all[first]))


class OutputComparison:
    """The finite values of an output beside the reference's. Its methods take metrics by name."""

    def __init__(self, got: Array, reference: Reference) -> None:
        self.got = got
        self.reference = reference
        self._differences = Differences(got, reference)

    def figures(self, metrics: Iterable[str]) -> dict[str, float]:
        with np.errstate(all="ignore"):
            if not self.got.size or not self._differences.absolute.any():
                return {name: METRICS[name].perfect for name in metrics}
            return {name: min(float(METRICS[name].compute(self._differences)), sys.float_info.max) for name in metrics}

    def distances(self, metric: str) -> tuple[str, Array]:
        """The name of the metric's distance, and each value's error by it."""
        distance = metric_of(metric).distance
        with np.errstate(all="ignore"):
            return distance, self._differences.by(distance)
