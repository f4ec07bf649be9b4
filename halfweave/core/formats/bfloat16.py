"""bfloat16: the upper 16 bits of a float."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array

from .format import Format


class BFloat16(Format):
    name = "bfloat16"
    other_names = ("bf16",)
    bits = 16
    significand_bits = 8
    smallest_normal = 2.0**-126
    overflows_from = 2.0**128 - 2.0**119
    computes_in = "float"

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        import ml_dtypes  # takes most of a second to load

        dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return dtype

    def encode(self, values: ArrayLike) -> Array:
        """ml_dtypes goes from double to bfloat16 by way of float. An odd last bit makes that harmless."""
        with np.errstate(all="ignore"):
            exact = np.asarray(values).astype(np.float64)
            near = exact.astype(np.float32)
            toward_zero = near.view(np.uint32) - (np.abs(near) > np.abs(exact)).astype(np.uint32)
            odd = np.asarray(toward_zero | (near != exact)).view(np.float32)
        return super().encode(odd)
