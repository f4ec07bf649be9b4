"""Predicts the logarithm of a variant's error from those of the variants that change one site alone.

Independent rounding errors add in squares. What does not add (an overflow, a cancellation, a changed branch, one
rounding that makes another harmless) is learned from how measured mixes differ from that sum.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FLOAT, width

from .grid import Grid
from .regression import Forecast, Part, Parts, Regression
from .structure import Features, Structure

Row = tuple[int, ...]
_ROUNDING = {"double": 1e-16, "float": 6e-8, "half": 5e-4, "bfloat16": 4e-3}


class Scale(NamedTuple):
    """The decades of error that are told apart."""

    lowest: float  # zero is here
    highest: float  # and failures here

    def of(self, losses: Array) -> Array:
        return np.asarray(np.log10(np.clip(losses, 10**self.lowest, 10**self.highest)))


class Single(NamedTuple):
    """One change to the start."""

    column: int
    choice: int
    sums: tuple[int, ...]  # into that axis's sites, kept in variables, which changes its error

    def row(self, grid: Grid) -> Row:
        row = grid.start.copy()
        row[self.column], row[list(self.sums)] = self.choice, 1
        return tuple(row.tolist())


def singles_of(grid: Grid) -> list[Single]:
    return [
        Single(column, choice, sums)
        for column, axis in enumerate(grid.axes)
        if axis.kind != "arithmetic"
        for sums in dict.fromkeys([(), tuple(_sums_into(grid, column))])
        for choice in range(len(axis.choices))
        if choice != grid.start[column]
    ]


def _sums_into(grid: Grid, column: int) -> list[int]:
    axis = grid.axes[column]
    names = {sum_.name for sum_ in grid.space.sums if axis.kind == "format" and sum_.site in axis.names}
    return [other for other in grid.columns("sum") if grid.axes[other].names[0] in names] if names else []


class ErrorModel:
    def __init__(self, structure: Structure, losses: Mapping[Row, float], fitted: Array, scale: Scale) -> None:
        """`losses` has every measured row, with infinity for a failure. The rows `fitted` are among them."""
        self._grid = grid = structure.grid
        self._scale = scale
        self._unit = 10**scale.highest  # squares could leave double's range

        def square(row: Row) -> float:
            return (min(losses[row] / self._unit, 1)) ** 2 if row in losses else math.nan

        self._base = float(np.nan_to_num(square(tuple(grid.start.tolist()))))
        # What each choice adds to the square of the error, without and with private sums.
        self.harm = np.zeros((2, len(grid.axes), grid.sizes.max(initial=1)))
        for single in singles_of(grid):
            self.harm[int(bool(single.sums)), single.column, single.choice] = square(single.row(grid)) - self._base
        self._guess_unmeasured()
        self._sums = {column: sums for column in grid.columns("format") if (sums := _sums_into(grid, column))}
        features = Features(structure, fitted)
        expected, parts = self._described(features)
        measured = scale.of(np.array([losses[row] for row in map(tuple, fitted.tolist())]))
        self._regression = Regression(parts, measured - expected, np.ones(len(fitted)), 0.01)
        self.noise_variance = self._regression.noise_variance

    def forecast(self, features: Features) -> Forecast:
        expected, parts = self._described(features)
        return self._regression.forecast(parts, expected)

    def _guess_unmeasured(self) -> None:
        """A site is taken to be to add as much as the measured ones do on average."""
        rounding = np.zeros(self.harm.shape[1:])
        for column in self._grid.columns("format"):
            choices = self._grid.axes[column].choices
            rounding[column, : len(choices)] = [_ROUNDING[str(choice)] ** 2 for choice in choices]
        known = (self.harm[0] > 0) & (rounding > 0)
        typical = np.mean(self.harm[0][known] / rounding[known]) if known.any() else 0
        self.harm = np.where(np.isnan(self.harm), typical * rounding, self.harm)

    def _described(self, features: Features) -> tuple[Array, Parts]:
        grid, rows = self._grid, features.rows
        columns = np.arange(len(grid.axes))
        summed = np.zeros(rows.shape, int)
        for column, sums in self._sums.items():
            summed[:, column] = rows[:, sums].all(axis=1)
        harm = self.harm[summed, columns, rows]
        # A wider site lowers the error, but several cannot take away more than there is.
        total = np.maximum(self._base + harm.sum(axis=1), 0.01 * self._base)
        expected = self._scale.of(np.sqrt(total) * self._unit)

        blame = np.maximum(harm, 0)
        blame /= np.maximum(blame.sum(axis=1) + self._base, 1e-300)[:, None]
        owners = np.repeat(columns, grid.sizes)
        chosen = features.chosen(columns.tolist())
        culprits = chosen * np.sqrt(blame)[:, owners]
        coarse = [
            axis.kind == "format" and width(str(choice)) < width(FLOAT) for axis in grid.axes for choice in axis.choices
        ]
        # An operation's own rounding in float shows only where no half hides it. No single site brings it about.
        fine = 1 - np.square(culprits) @ np.array(coarse, float)
        in_float = ~features.in_double * fine[:, None] / math.sqrt(features.in_double.shape[1] or 1)
        in_half = features.in_half / math.sqrt(features.in_half.shape[1] or 1)
        changed = (rows != grid.start).sum(axis=1, keepdims=True)
        mixed = np.minimum(np.maximum(changed - 1, 0), 1).astype(float)  # what is said of one site alone is measured
        spread = chosen * math.sqrt(2 / len(columns))
        return expected, {
            "culprits": Part(0.08, linear=mixed, near=1.5 * culprits),
            "company": Part(0.08, linear=mixed, near=np.hstack([culprits, spread])),
            "float operations": Part(0.3, linear=in_float, near=0.7 * culprits),
            "half operations": Part(0.5, linear=np.hstack([in_half, in_half.any(axis=1, keepdims=True)])),
        }
