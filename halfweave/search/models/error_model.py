"""Predicts the logarithm of a variant's error from those of the variants that change one site alone.

Independent rounding errors add in squares. What does not add (an overflow, a cancellation, a changed branch, one
rounding that makes another harmless) is learned from how measured mixes differ from that sum.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FORMATS
from halfweave.search.grid import Row, as_tuples

from .features import Features, GridDataflow
from .gaussian_process import CovarianceKernel, CovarianceKernels, GaussianProcess, Posterior
from .initial_design import companions_of, single_changes


class ErrorScale(NamedTuple):
    """The decades of error that are told apart."""

    lowest: float  # zero is here
    highest: float  # and failures here

    @classmethod
    def around(cls, losses: list[float], budget: float | None) -> "ErrorScale":
        """From a decade below the least error to well over the budget, and never far finer than the budget."""
        decades = [math.log10(loss) for loss in losses if 0 < loss < math.inf] or [-8.0]
        centre = math.log10(budget) if budget else max(decades)
        centre = min(max(centre, -290), 290)  # so that the whole scale is in double's range
        lowest = min(max(min(decades) - 1, centre - 8), centre - 1)
        highest = min(max(*decades, centre + 1), centre + 3) + 1
        return cls(lowest, highest)

    @property
    def highest_working(self) -> float:
        """What is above this is taken for a failure."""
        return self.highest - 0.5

    def decades(self, losses: Array) -> Array:
        return np.asarray(np.log10(np.clip(losses, 10**self.lowest, 10**self.highest)))


class ErrorModel:
    def __init__(self, dataflow: GridDataflow, losses: Mapping[Row, float], fitted: Array, scale: ErrorScale) -> None:
        """`losses` has every measured row, with infinity for a failure. The rows `fitted` are among them."""
        self._grid = grid = dataflow.grid
        self._scale = scale
        self._unit = 10**scale.highest  # squares could leave double's range
        self._companions = {column: list(companions_of(grid, column)) for column in grid.formats}

        def squared_error(row: Row) -> float:
            return min(losses[row] / self._unit, 1) ** 2 if row in losses else math.nan

        self._of_start = float(np.nan_to_num(squared_error(tuple(grid.start.tolist()))))
        # What each column's choices add to the squared error: without the parameters of its sites, and with them.
        added = np.zeros((2, len(grid.axes), grid.sizes.max(initial=1)))
        for change in single_changes(grid):
            layer = 1 if change.companions else 0
            added[layer, change.column, change.choice] = squared_error(change.row(grid)) - self._of_start
        self._added = self._with_guesses(added)

        prior_mean, kernels = self._prior(Features(dataflow, fitted))
        measured = scale.decades(np.array([losses[row] for row in as_tuples(fitted)]))
        self._process = GaussianProcess(kernels, measured - prior_mean, np.ones(len(fitted)), 0.01)
        self.noise_variance = self._process.noise_variance

    def predict(self, features: Features) -> Posterior:
        prior_mean, kernels = self._prior(features)
        return self._process.predict(kernels, prior_mean)

    def added_by(self, column: int, choice: int) -> float:
        """What one choice adds to the squared error, in the model's own unit."""
        return float(self._added[0, column, choice])

    def _with_guesses(self, added: Array) -> Array:
        """A site that was not measured alone is taken to magnify its rounding as the others do on average."""
        squared_roundoff = np.zeros(added.shape[1:])
        for column, axis in self._grid.formats.items():
            for choice, format_ in enumerate(axis.formats):
                squared_roundoff[column, choice] = 4.0 ** -FORMATS[format_].significand_bits
        known = (added[0] > 0) & (squared_roundoff > 0)
        typical = np.mean(added[0][known] / squared_roundoff[known]) if known.any() else 0
        return np.where(np.isnan(added), typical * squared_roundoff, added)

    def _prior(self, features: Features) -> tuple[Array, CovarianceKernels]:
        rows = features.rows
        layers = np.zeros(rows.shape, int)
        for column, companions in self._companions.items():
            if companions:
                layers[:, column] = rows[:, companions].all(axis=1)
        added = self._added[layers, np.arange(rows.shape[1]), rows]
        # A wider site lowers the error, but several cannot take away more than there is.
        total = np.maximum(self._of_start + added.sum(axis=1), 0.01 * self._of_start)
        return self._scale.decades(np.sqrt(total) * self._unit), self._kernels(features, added)

    def _kernels(self, features: Features, added: Array) -> CovarianceKernels:
        grid, rows = self._grid, features.rows
        columns = range(len(grid.axes))
        shares = np.maximum(added, 0)
        shares /= np.maximum(shares.sum(axis=1) + self._of_start, 1e-300)[:, None]
        chosen = features.one_hot(columns)
        # Each choice that is taken, by the root of its share of the squared error.
        causes = chosen * np.sqrt(shares)[:, np.repeat(columns, grid.sizes)]
        all_choices = chosen * math.sqrt(2 / len(columns))

        # An operation's own rounding in float shows only where no narrow format hides it. No single site causes it.
        unhidden = 1 - np.square(causes) @ self._narrow_choices()
        in_float = ~features.in_double * unhidden[:, None] / math.sqrt(features.in_double.shape[1] or 1)
        in_narrow = features.in_narrow / math.sqrt(features.in_narrow.shape[1] or 1)
        any_in_narrow = in_narrow.any(axis=1, keepdims=True)
        # The error of a single change is measured, so only mixes can differ from the sum.
        is_mixed = ((rows != grid.start).sum(axis=1, keepdims=True) > 1).astype(float)
        return {
            "main causes": CovarianceKernel(0.08, linear=is_mixed, radial=1.5 * causes),
            "causes and other choices": CovarianceKernel(
                0.08, linear=is_mixed, radial=np.hstack([causes, all_choices])
            ),
            "float operations": CovarianceKernel(0.3, linear=in_float, radial=0.7 * causes),
            "narrow operations": CovarianceKernel(0.5, linear=np.hstack([in_narrow, any_in_narrow])),
        }

    def _narrow_choices(self) -> Array:
        """For each choice of each axis, 1 if it is a format that is only stored."""
        marks = []
        for column, size in enumerate(self._grid.sizes.tolist()):
            if axis := self._grid.formats.get(column):
                marks += [FORMATS[format_].is_storage_only for format_ in axis.formats]
            else:
                marks += [False] * size
        return np.array(marks, float)
