"""NumPy arrays as the engine passes them around."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_extension(dtype: np.dtype[Any]) -> bool:
    """Whether a library such as ml_dtypes added this type. NumPy cannot save it, and may round twice to reach it."""
    return dtype.isbuiltin == 2


def as_doubles(values: Array) -> Array:
    if values.dtype == np.float16:  # a table is quicker than NumPy's own conversion
        return np.asarray(_every_half().take(values.view(np.uint16), mode="wrap"))
    return values.astype(np.float64, copy=False)


@cache
def _every_half() -> Array:
    with np.errstate(all="ignore"):
        return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float64)
