"""The base of the formats that store a buffer's values with a scale and an offset of its own."""

import math
from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from halfweave.core.arrays import Array
from halfweave.core.frozen import Frozen

from .format import Format
from .portable_c import FunctionBody

Wide = Literal["float", "double"]

# Scales are from 2^-n to 2^n. In float, no step of a conversion then overflows or meets a subnormal number.
MOST_EXPONENT = {"float": 100, "double": 900}
MOST_STEPS = {"float": 2**24, "double": 2**50}  # from zero to the far end of a format with an offset


class Encoding(Frozen):
    """A stored number stands for `number * scale + offset`."""

    scale: float
    offset: float = 0.0

    @model_validator(mode="after")
    def _converts_exactly(self) -> Self:
        if math.frexp(self.scale)[0] != 0.5 or abs(math.log2(self.scale)) > MOST_EXPONENT["double"]:
            raise ValueError("`scale` has to be a power of two, from 2^-900 to 2^900")
        # With an odd multiple, rounding x / scale to even would not be rounding (x - offset) / scale to even.
        if not abs(self.steps) <= MOST_STEPS["double"] or self.steps % 2:
            raise ValueError("`offset` has to be an even multiple of `scale`, up to 2^50 times")
        return self

    @property
    def steps(self) -> float:
        """The offset, in units of the scale."""
        return self.offset / self.scale


class FittedFormat(Format):
    """What it has from `Format` describes the stored number, which is the value at a scale of 1 and no offset.

    Its code for kernels is portable C that works on vectors too. It also has the types `@double` and `@i32`, casts
    such as `@to_float`, the functions on a double's bits, and `@from_half` and `@to_half`.
    """

    computes_in = "float"

    summary: str  # for the comment on its type
    stored_as: str  # half, or the integer type that kernels keep its bits in
    largest: float  # stored number
    has_offset = False  # so bytes of zero need not stand for zero

    @abstractmethod
    def fitted_to(self, low: float, high: float, declared: Wide, *, with_room: bool) -> Encoding | None:
        """Return the encoding that keeps the most digits of this range, or None if none holds it."""

    @abstractmethod
    def decoder(self, encoding: Encoding, spelling: str | None) -> FunctionBody:
        """Return the code that takes `@stored_number` to its exact value, in the type that `decodes_to` names."""

    @abstractmethod
    def encoder(self, encoding: Encoding, source: Wide) -> FunctionBody:
        """Return the code that rounds `$x` once. Its result still has to be cast to `stored_as`."""

    def decodes_to(self, encoding: Encoding) -> Wide:
        """Return float if that holds each of its values."""
        steps = abs(encoding.steps) + self.largest if self.has_offset else 0
        is_float = abs(math.log2(encoding.scale)) <= MOST_EXPONENT["float"] and steps <= MOST_STEPS["float"]
        return "float" if is_float else "double"

    def limits(self, encoding: Encoding) -> tuple[float, float]:
        """Return its lowest value and its highest."""
        return encoding.offset - self.largest * encoding.scale, encoding.offset + self.largest * encoding.scale

    def encode_with(self, values: ArrayLike, encoding: Encoding) -> Array:
        with np.errstate(all="ignore"):
            return self.encode(np.asarray(values, np.float64) / encoding.scale)

    def decode(self, stored: Array, encoding: Encoding) -> Array:
        with np.errstate(all="ignore"):
            values: Array = stored.astype(np.float32 if self.decodes_to(encoding) == "float" else np.float64)
            values *= encoding.scale
            if self.has_offset:
                values += encoding.offset
        return values


def least_scale(wanted: float, declared: Wide) -> float:
    """Return the least power of two that is at least so large, and that a site of this type can have."""
    fraction, exponent = math.frexp(max(wanted, 2.0 ** -MOST_EXPONENT[declared]))
    return math.ldexp(0.5 if fraction == 0.5 else 1, exponent)


def literal(value: float, type_: Wide) -> str:
    """Return a constant of exactly this value. A scale reads best as a power of two."""
    suffix = "f" if type_ == "float" else ""
    if math.frexp(value)[0] == 0.5 and not 2**-4 <= value <= 2**16:
        return f"0x1p{math.log2(value):.0f}{suffix}"
    return f"{float(value)!r}{suffix}"


def plus(value: float, type_: Wide) -> str:
    """Return the end of an expression that adds a constant."""
    if value == 0:
        return ""
    return f" + {literal(value, type_)}" if value > 0 else f" - {literal(-value, type_)}"
