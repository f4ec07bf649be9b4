"""bfloat16: the upper 16 bits of a float."""

from functools import cached_property
from typing import Any

import numpy as np

from .encoded import EncodedFormat
from .portable_c import FunctionBody


class BFloat16(EncodedFormat):
    name = "bfloat16"
    other_names = ("bf16",)
    summary = "the upper 16 bits of a float"
    bits = 16
    significand_bits = 8
    smallest_normal = 2.0**-126
    overflows_from = 2.0**128 - 2.0**119

    to_float = FunctionBody(result="@float_from_bits(@stored_bits << 16)")
    # A NaN gets a bit among those that are kept, so that it stays a NaN.
    from_float = FunctionBody(
        statements=("@u32 $u = @bits_of_float($x);",),
        result="(($u & 0x7fffffff) > 0x7f800000 ? $u | 0x400000 : $u + 0x7fff + ($u >> 16 & 1)) >> 16",
    )
    converts_vectors = True

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        import ml_dtypes  # takes most of a second to load

        dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return dtype
