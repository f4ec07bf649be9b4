"""Where in an output the error lies: how large the values' errors are, and at which indices."""

import math
import sys

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.frozen import Frozen

from .magnitudes import BIAS, EXPONENTS, count_by_exponent

_BINS = 40
_SIDE = 40  # blocks along each axis of a grid
_STRIP = 160  # blocks along an output with one axis


class Spread(Frozen):
    """A histogram of an output's errors, and a map of them."""

    distance: str  # what is meant by one value's error: the metric's `distance`
    exact: int  # values with no error
    # The others are counted in bins between powers of two: from 2**start, and each 2**step times the last.
    start: int
    step: int
    counts: tuple[int, ...]
    # The largest error in each block of the output's two longest axes. An output with one axis has one row.
    axes: tuple[int, ...]
    block: tuple[int, ...]
    cells: tuple[tuple[float, ...], ...]


class SpreadCounter:
    """Takes an output's errors a chunk at a time."""

    def __init__(self, distance: str, shape: tuple[int, ...], values: int) -> None:
        """`shape` counts elements, which may have several of the `values` each."""
        self._distance = distance
        self._exact = 0
        self._by_exponent = np.zeros(EXPONENTS, np.int64)
        longest_first = sorted(range(len(shape)), key=lambda axis: -shape[axis])
        is_grid = len(shape) > 1 and shape[longest_first[1]] > 1
        self._axes = sorted(longest_first[: 2 if is_grid else 1])
        self._lengths = [shape[axis] for axis in self._axes]
        self._block = [math.ceil(length / (_SIDE if is_grid else _STRIP)) for length in self._lengths]
        self._strides = [values // math.prod(shape[: axis + 1]) for axis in self._axes]
        self._cells = np.zeros(
            [math.ceil(length / size) for length, size in zip(self._lengths, self._block, strict=True)]
        )

    def add(self, first: int, errors: Array, finite: Array) -> None:
        """`first` is the chunk's flat position in the output, and `errors` are those of its `finite` values."""
        errors = np.minimum(errors, sys.float_info.max / 2)
        self._exact += errors.size - int(np.count_nonzero(errors))
        self._by_exponent += count_by_exponent(errors)
        if errors.size < finite.size:
            whole = np.zeros(finite.size)
            whole[finite] = errors
            errors = whole
        starts = self._starts_of_runs(first, first + errors.size)
        cells = tuple(
            starts // stride % length // size
            for stride, length, size in zip(self._strides, self._lengths, self._block, strict=True)
        )
        np.maximum.at(self._cells, cells, np.maximum.reduceat(errors, starts - first))

    def _starts_of_runs(self, first: int, end: int) -> Array:
        """The flat positions at which another block starts, along the last axis of the map."""
        row, run = self._lengths[-1] * self._strides[-1], self._block[-1] * self._strides[-1]
        starts = np.add.outer(np.arange(first - first % row, end, row), np.arange(0, row, run)).reshape(-1)
        return np.concatenate([[first], starts[(first < starts) & (starts < end)]])

    def spread(self) -> Spread:
        by_exponent = self._by_exponent.copy()
        by_exponent[0] -= self._exact
        used = np.flatnonzero(by_exponent)
        start, end = (int(used[0]), int(used[-1]) + 1) if used.size else (0, 1)
        step = math.ceil((end - start) / _BINS)
        counts = np.add.reduceat(by_exponent[:end], np.arange(start, end, step)) if used.size else ()
        return Spread(
            distance=self._distance,
            exact=self._exact,
            start=start - BIAS,
            step=step,
            counts=tuple(map(int, counts)),
            axes=tuple(self._axes),
            block=tuple(self._block),
            cells=tuple(tuple(float(f"{cell:.3g}") for cell in row) for row in np.atleast_2d(self._cells)),
        )
