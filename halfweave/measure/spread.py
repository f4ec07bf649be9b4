"""Where in an output the error lies: how large the values' errors are, and at which indices."""

import math
import sys

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.frozen import Frozen

_BINS = 40
_SIDE = 40  # blocks along each axis of a grid
_STRIP = 160  # blocks along an output with one axis
_BIAS, _FRACTION_BITS = 1023, 52  # of a double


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


def spread_of(distance: str, errors: Array, finite: Array, shape: tuple[int, ...]) -> Spread:
    """`errors` are those of the `finite` values. `shape` counts elements, which may have several values each."""
    errors = np.minimum(errors, sys.float_info.max / 2)
    exact = errors.size - int(np.count_nonzero(errors))
    by_exponent = np.bincount(errors.view(np.int64) >> _FRACTION_BITS, minlength=1)
    by_exponent[0] -= exact
    start = int(np.argmax(by_exponent > 0))
    step = math.ceil((len(by_exponent) - start) / _BINS)
    counts = np.add.reduceat(by_exponent, np.arange(start, len(by_exponent), step)) if exact < errors.size else ()

    if errors.size < finite.size:
        whole = np.zeros(finite.size)
        whole[finite] = errors
        errors = whole
    axes, block, cells = _blocks(errors.reshape(*shape, -1))
    return Spread(
        distance=distance,
        exact=exact,
        start=start - _BIAS,
        step=step,
        counts=tuple(map(int, counts)),
        axes=axes,
        block=block,
        cells=tuple(tuple(float(f"{cell:.3g}") for cell in row) for row in np.atleast_2d(cells)),
    )


def _blocks(errors: Array) -> tuple[tuple[int, ...], tuple[int, ...], Array]:
    """The axes of the map, a block's length along each, and each block's largest error."""
    lengths = errors.shape[:-1]
    longest_first = sorted(range(len(lengths)), key=lambda axis: -lengths[axis])
    is_grid = len(lengths) > 1 and lengths[longest_first[1]] > 1
    axes = sorted(longest_first[: 2 if is_grid else 1])
    block = [math.ceil(lengths[axis] / (_SIDE if is_grid else _STRIP)) for axis in axes]
    for axis, size in reversed(list(zip(axes, block, strict=True))):
        errors = np.maximum.reduceat(errors, np.arange(0, lengths[axis], size), axis)
    other_axes = tuple(axis for axis in range(errors.ndim) if axis not in axes)
    return tuple(axes), tuple(block), errors.max(other_axes)
