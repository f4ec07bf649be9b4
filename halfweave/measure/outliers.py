"""Find the few huge elements of an output, such as FLT_MAX for "no hit", which would make up its whole norm."""

import math

import numpy as np

from halfweave.core.formats import FORMATS

from .magnitudes import BIAS, Magnitudes

# How many times larger than all the rest they have to be: computed values, and one repeated value, which is a marker.
_GAP, _GAP_TO_MARKER = 100, 16
_MARKER_BAND = 1.001  # a marker stays one after a kernel has added a weight to it
# Where a result should be zero, what double's rounding leaves lies in this range below the other values.
_LEAST_RESIDUE, _MOST_RESIDUE = 2.0**-60, 2.0**-44
_LARGEST_ORDINARY, _LARGEST_ORDINARY_REPEATED = 1e12, 1e6  # from here on, smaller values are no such residue
_ROUNDINGS = 64  # of the largest value, which is what noise stays under


def huge_from(magnitudes: Magnitudes) -> list[float]:
    """The magnitudes at which each group of huge elements starts, the smallest first. Most outputs have none."""
    # Zero has the exponent 0. It adds nothing to a norm, so it decides nothing.
    counts = magnitudes.by_exponent
    exponents = np.flatnonzero(counts[1:]) + 1
    starts: list[float] = []
    for gap in np.flatnonzero(np.diff(exponents) >= np.log2(_GAP_TO_MARKER)):
        are_few = counts[exponents[gap + 1] :].sum() <= counts[1 : exponents[gap] + 1].sum()
        border = 2.0 ** int(exponents[gap + 1] - BIAS)
        above = magnitudes.between(border)
        smallest = above.smallest
        ratio = magnitudes.between(0, border).largest / smallest
        nearest = magnitudes.between(border, math.nextafter(_GAP * smallest, math.inf))
        is_marker = above.count > 1 and nearest.largest <= _MARKER_BAND * smallest
        if is_marker:
            is_ordinary = smallest < _LARGEST_ORDINARY_REPEATED
            stands_apart = ratio <= 1 / _GAP_TO_MARKER
        else:
            is_ordinary = smallest < _LARGEST_ORDINARY
            stands_apart = are_few and ratio <= 1 / _GAP
        if is_ordinary and _LEAST_RESIDUE < ratio < _MOST_RESIDUE:
            starts = []  # gaps within the residue mean nothing
        elif stands_apart:
            starts.append(smallest)
    return starts


def may_be_rounding(magnitudes: Magnitudes, start: float, declared: str) -> bool:
    """Whether the values below `start` are as large as the rounding of those above it."""
    if declared not in FORMATS:
        return False
    rounding = 2.0 ** (1 - FORMATS[declared].significand_bits) * start
    # Next to a sentinel value, even wrong values are far smaller than its rounding.
    return rounding / _ROUNDINGS**3 < magnitudes.between(0, start).largest < _ROUNDINGS * rounding
