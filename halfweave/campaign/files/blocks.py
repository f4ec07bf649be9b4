"""Hold the numbers of a text file in blocks that lose no digit and take little memory."""

from collections.abc import Sequence

import numpy as np

from halfweave.core.arrays import Array

EXACT_IN_DOUBLE = 2**53  # a double holds every integer up to this


def compact(values: Array) -> Array:
    """Give integers the narrowest type. A digit and its comma take two bytes of the file, and would take eight here."""
    if values.dtype.kind == "i" and values.size:
        for dtype in (np.int8, np.int16, np.int32):
            if np.iinfo(dtype).min <= values.min() and values.max() <= np.iinfo(dtype).max:
                return values.astype(dtype)
    return values


def exact_block(values: Sequence[int | float]) -> Array:
    integers = [value for value in values if isinstance(value, int)]
    if len(integers) == len(values) and max(integers, default=0) < 2**63:
        return compact(np.array(values, np.int64))
    if any(abs(value) > EXACT_IN_DOUBLE for value in integers):
        # A long double holds every double and every integer of 64 bits.
        return np.array([np.longdouble(value) for value in values])
    return np.array(values, np.float64)


def joined(blocks: list[Array]) -> Array:
    """One array of all the values. It empties the list, so that each block is freed as it is copied."""
    dtype = np.result_type(*{block.dtype for block in blocks})
    if dtype == np.float64 and any(map(_has_long_integers, blocks)):
        dtype = np.dtype(np.longdouble)
    values = np.empty(sum(block.size for block in blocks), dtype)
    end = values.size
    while blocks:
        block = blocks.pop()
        values[end - block.size : end] = block
        end -= block.size
    return values


def _has_long_integers(block: Array) -> bool:
    return bool(block.dtype == np.int64 and np.abs(block).max() > EXACT_IN_DOUBLE)
