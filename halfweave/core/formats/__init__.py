"""The floating-point formats that a site can have, and the integer types beside them."""

from collections.abc import Collection
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest

from .fitted import FittedFormat
from .format import Format

# Each is "module:class". Widest first, which is the order of a site's choices.
_CLASSES = (
    "ieee:Double",
    "ieee:Float",
    "ieee:Half",
    "bfloat16:BFloat16",
    "fixed:Fixed16",
    "scaled:ScaledHalf",
    "fixed:Fixed8",
    "scaled:E4M3",
    "scaled:E5M2",
)
_INSTANCES: list[Format] = [resolve_name(f"{__name__}.{path}")() for path in _CLASSES]

FORMATS = {format_.name: format_ for format_ in _INSTANCES}
# These store buffers alone, each with an `Encoding` of its own. The others need none.
FITTED_FORMATS = {name: format_ for name, format_ in FORMATS.items() if isinstance(format_, FittedFormat)}
PLAIN_FORMATS = {name: format_ for name, format_ in FORMATS.items() if name not in FITTED_FORMATS}

# The formats that languages compute in.
DOUBLE, FLOAT, HALF = "double", "float", "half"

# Kernels convert these whenever they load or store a value, as they do the fitted ones.
STORAGE_FORMATS = tuple(name for name, format_ in PLAIN_FORMATS.items() if format_.is_storage_only)

# Sizes in bytes.
INTEGERS = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "long": 8, "ulong": 8}
NUMBERS = {name: format_.size for name, format_ in PLAIN_FORMATS.items()} | INTEGERS  # what a source can declare
_SIGNED_BY_SIZE = {1: "char", 2: "short", 4: "int", 8: "long"}


def format_named(name: str, place: str | None = None) -> str:
    """Return a format's own name, given any that users may write."""
    written = name.strip().lower()
    for format_ in FORMATS.values():
        if written == format_.name or written in format_.other_names:
            return format_.name
    raise InputError(f"unknown format '{name}'; {suggest(written, FORMATS)}", place)


def width(number: str) -> int:
    """Return the size in bytes of a format or an integer type."""
    return INTEGERS.get(number) or FORMATS[number].size


def signed_like(number: str) -> str:
    """Return the signed integer type that is as wide as a format or an integer type."""
    return _SIGNED_BY_SIZE[width(number)]


def unsigned_like(number: str) -> str:
    return f"u{signed_like(number)}"


def is_unsigned(number: str) -> bool:
    return number in INTEGERS and number.startswith("u")


@cache
def dtype_of(number: str) -> np.dtype[Any]:
    """Return NumPy's type for a format or an integer type."""
    if number in FORMATS:
        return FORMATS[number].dtype
    kind = "u" if is_unsigned(number) else "i"
    return np.dtype(f"{kind}{INTEGERS[number]}")


def widest_first(formats: Collection[str]) -> tuple[str, ...]:
    return tuple(format_ for format_ in FORMATS if format_ in formats)


def round_to(values: ArrayLike, format_: str) -> Array:
    return FORMATS[format_].encode(values)
