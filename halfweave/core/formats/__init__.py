"""The floating-point formats that a site can have, and the integer types beside them."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest

from . import bfloat16, ieee
from .format import Format

# Widest first, which is the order of a site's choices.
_FORMATS = (ieee.Double(), ieee.Float(), ieee.Half(), bfloat16.BFloat16())

FORMATS: dict[str, Format] = {format_.name: format_ for format_ in _FORMATS}
DOUBLE, FLOAT, HALF, BFLOAT16 = "double", "float", "half", "bfloat16"

# Sizes in bytes.
INTEGERS = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "long": 8, "ulong": 8}
NUMBERS = {name: format_.size for name, format_ in FORMATS.items()} | INTEGERS


def format_named(name: str, place: str | None = None) -> str:
    """The format's own name, for any that users may write."""
    written = name.strip().lower()
    for format_ in FORMATS.values():
        if written == format_.name or written in format_.other_names:
            return format_.name
    raise InputError(f"unknown format '{name}'; {suggest(written, FORMATS)}", place)


def width(format_: str) -> int:
    """In bytes."""
    return NUMBERS[format_]


@cache
def dtype_of(number: str) -> np.dtype[Any]:
    """For a format or an integer type."""
    if number in FORMATS:
        return FORMATS[number].dtype
    kind = "u" if number.startswith("u") else "i"
    return np.dtype(f"{kind}{INTEGERS[number]}")


def widest_first(formats: Collection[str]) -> tuple[str, ...]:
    return tuple(format_ for format_ in FORMATS if format_ in formats)


def round_to(values: ArrayLike, format_: str) -> Array:
    return FORMATS[format_].encode(values)
