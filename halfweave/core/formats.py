"""The floating-point formats that a site can have."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError, suggest

Array = NDArray[Any]

DOUBLE, FLOAT, HALF, BFLOAT16 = "double", "float", "half", "bfloat16"

# With their sizes in bytes. Widest first, which is the order of a site's choices.
FORMATS = {DOUBLE: 8, FLOAT: 4, HALF: 2, BFLOAT16: 2}
INTEGERS = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "long": 8, "ulong": 8}
NUMBERS = FORMATS | INTEGERS


class Limits(NamedTuple):
    smallest_normal: float
    overflows_from: float  # halfway between the largest number and the next power of two


LIMITS = {
    DOUBLE: Limits(2.0**-1022, math.inf),
    FLOAT: Limits(2.0**-126, 2.0**128 - 2.0**103),
    HALF: Limits(2.0**-14, 2.0**16 - 2.0**4),
    BFLOAT16: Limits(2.0**-126, 2.0**128 - 2.0**119),
}

_OTHER_NAMES = {
    **dict.fromkeys(("f64", "fp64", "float64"), DOUBLE),
    **dict.fromkeys(("f32", "fp32", "float32", "single"), FLOAT),
    **dict.fromkeys(("f16", "fp16", "float16"), HALF),
    "bf16": BFLOAT16,
}


def format_named(name: str, place: str | None = None) -> str:
    key = name.strip().lower()
    key = _OTHER_NAMES.get(key, key)
    if key not in FORMATS:
        raise InputError(f"unknown format '{name}'; {suggest(key, FORMATS)}", place)
    return key


def width(format_: str) -> int:
    return FORMATS[format_]


@cache
def dtype_of(number: str) -> np.dtype[Any]:
    """For a format or an integer type, by OpenCL's name."""
    if number == BFLOAT16:
        import ml_dtypes  # takes most of a second to load

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    kind = "f" if number in FORMATS else "u" if number.startswith("u") else "i"
    return np.dtype(f"{kind}{NUMBERS[number]}")


def widest_first(formats: set[str]) -> tuple[str, ...]:
    return tuple(format_ for format_ in FORMATS if format_ in formats)


def round_to(values: ArrayLike, format_: str) -> Array:
    """Round once, to nearest even."""
    array = np.asarray(values)
    with np.errstate(all="ignore"):
        if format_ == BFLOAT16:
            array = _to_odd_float(array.astype(np.float64))
        return array.astype(dtype_of(format_), copy=False)


def widened(values: Array) -> Array:
    """As doubles."""
    if values.dtype == np.float16:  # a table is quicker than NumPy's own conversion
        return np.asarray(_every_half().take(values.view(np.uint16), mode="wrap"))
    return values.astype(np.float64, copy=False)


@cache
def _every_half() -> Array:
    with np.errstate(all="ignore"):
        return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float64)


def _to_odd_float(exact: Array) -> Array:
    """ml_dtypes goes from double to bfloat16 by way of float. An odd last bit makes that harmless."""
    near = exact.astype(np.float32)
    toward_zero = near.view(np.uint32) - (np.abs(near) > np.abs(exact)).astype(np.uint32)
    return np.asarray(toward_zero | (near != exact)).view(np.float32)
