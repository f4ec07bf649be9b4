"""The histogram and the map of an output's errors."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from halfweave.measure.spread import SpreadCounter


def spread(errors, shape=None):
    """They come in chunks that end anywhere in a row."""
    errors = np.asarray(errors, float)
    counter, step = SpreadCounter("absolute", shape or errors.shape, errors.size), errors.size // 7 + 1
    for first in range(0, errors.size, step):
        chunk = errors.reshape(-1)[first : first + step]
        counter.add(first, chunk[np.isfinite(chunk)], np.isfinite(chunk))
    return counter.spread()


@given(st.lists(st.just(0) | st.floats(1e-300, 1e300), min_size=1, max_size=50))
def test_each_value_is_counted_in_the_bin_that_holds_it(errors):
    found = spread(errors)
    edges = [found.start + found.step * number for number in range(len(found.counts) + 1)]
    exponents = [math.frexp(error)[1] - 1 for error in errors if error]
    assert found.exact == errors.count(0)
    assert found.counts == tuple(
        sum(low <= exponent < low + found.step for exponent in exponents) for low in edges[:-1]
    )
    assert sum(found.counts) == len(exponents)
    assert len(found.counts) <= 40


def test_one_wrong_value_shows_in_its_block_of_a_grid():
    errors = np.zeros((100, 401))
    errors[98, 400], errors[0, 0] = 0.5, np.nan
    found = spread(errors)
    assert (found.axes, found.block, found.exact) == ((0, 1), (3, 11), 40_098)
    assert np.argwhere(found.cells).tolist() == [[32, 36]]


def test_channels_and_lanes_fold_into_their_pixel():
    errors = np.zeros((3, 5, 7, 4))
    errors[2, 4, 1, 3] = 2
    found = spread(errors, (3, 5, 7))
    assert (found.axes, np.shape(found.cells), found.cells[4][1]) == ((1, 2), (5, 7), 2)


def test_a_column_is_no_grid():
    assert spread([[1], [2], [0]]).cells == ((1, 2, 0),)
