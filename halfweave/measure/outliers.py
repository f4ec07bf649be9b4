"""Find the few huge elements of an output, such as FLT_MAX for "no hit", which would make up its whole norm."""

import numpy as np

from halfweave.core.arrays import Array

_BIAS, _FRACTION_BITS = 1023, 52  # of a double
# How many times larger than all the rest they have to be: computed values, and one repeated value, which is a marker.
_GAP, _GAP_TO_MARKER = 100, 16
_MARKER_BAND = 1.001  # a marker stays one after a kernel has added a weight to it
# Where a result should be zero, what double's rounding leaves lies in this range below the other values.
_RESIDUE = (2.0**-60, 2.0**-44)
_LARGEST_ORDINARY, _LARGEST_ORDINARY_REPEATED = 1e12, 1e6  # from here on, smaller values are no such residue


def huge_from(magnitudes: Array) -> list[float]:
    """The magnitudes at which each group of huge elements starts, the smallest first. Most outputs have none."""
    # Zero has the exponent 0. It adds nothing to a norm, so it decides nothing.
    counts = np.bincount(magnitudes.view(np.int64) >> _FRACTION_BITS)
    exponents = np.flatnonzero(counts[1:]) + 1
    starts: list[float] = []
    for gap in np.flatnonzero(np.diff(exponents) >= np.log2(_GAP_TO_MARKER)):
        is_above = magnitudes >= 2.0 ** int(exponents[gap + 1] - _BIAS)
        above, largest_below = magnitudes[is_above], magnitudes[~is_above].max()
        smallest = float(above.min())
        is_marker = above.size > 1 and bool((above[above <= _GAP * smallest] <= _MARKER_BAND * smallest).all())
        is_ordinary = smallest < (_LARGEST_ORDINARY_REPEATED if is_marker else _LARGEST_ORDINARY)
        are_few = above.size <= counts[1 : exponents[gap] + 1].sum()
        ratio = largest_below / smallest
        if _RESIDUE[0] < ratio < _RESIDUE[1] and is_ordinary:
            starts = []  # gaps within the residue mean nothing
        elif ratio <= 1 / _GAP_TO_MARKER if is_marker else are_few and ratio <= 1 / _GAP:
            starts.append(smallest)
    return starts
