"""Compare the ways to spell a format's conversions."""

from collections.abc import Mapping

import numpy as np

from halfweave.backends.context import Context, Kernel, Size
from halfweave.core.arrays import Array

SIDE = 1024  # of the stencil that times each spelling
_ROUNDS = 6
_NOISE = 1.2  # a later spelling has to be this much faster
_FAR_BEHIND = 3  # times the fastest one's time


def same_bits(got: Array, wanted: Array) -> bool:
    """Any two NaNs count as the same."""
    bits = f"u{got.itemsize}"
    return bool(((got.view(bits) == wanted.view(bits)) | (np.isnan(got) & np.isnan(wanted))).all())


def fastest(context: Context, stencils: Mapping[str, Kernel], size: Size, grid: Array) -> str:
    times = dict.fromkeys(stencils, np.inf)
    # The answer is kept for good, so they take turns: a busy moment must not hit one of them alone.
    for round_number in range(_ROUNDS):
        for spelling, stencil in stencils.items():
            if round_number < 2 or times[spelling] < _FAR_BEHIND * min(times.values()):
                seconds = context.run(stencil, size, grid, grid.copy(), repeats=3)
                times[spelling] = min(times[spelling], seconds)
    return next(spelling for spelling, seconds in times.items() if seconds <= _NOISE * min(times.values()))
