"""scaled_half, e4m3 and e5m2: a small floating-point number, times a power of two."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array

from .encoded import to_odd_float
from .fitted import MOST_EXPONENT, Encoding, FittedFormat, Wide, least_scale, literal
from .portable_c import FunctionBody

_FLOAT_BIAS, _FLOAT_FRACTION_BITS = 127, 23


class Scaled(FittedFormat):
    room: int  # times the data's largest magnitude

    def fitted_to(self, low: float, high: float, declared: Wide, *, with_room: bool) -> Encoding | None:
        wanted = (max(-low, high) or 1) / self.largest * (self.room if with_room else 1)
        return Encoding(scale=least_scale(wanted, declared)) if wanted <= 2.0 ** MOST_EXPONENT[declared] else None

    def decoder(self, encoding: Encoding, spelling: str | None) -> FunctionBody:
        wide, number = self.decodes_to(encoding), self._to_float()
        widened = number.result if wide == "float" else f"@to_double({number.result})"
        return number._replace(result=f"{widened} * {literal(encoding.scale, wide)}")

    def encoder(self, encoding: Encoding, source: Wide) -> FunctionBody:
        scaled = f"$x * {literal(1 / encoding.scale, source)}"
        if source == "float":
            return self._from_float(scaled)
        # By way of float a value would be rounded twice, so the first step rounds to odd.
        to_odd = f"@u64 $wide = @bits_of_double({scaled}), $low = 0x1fffffff;"
        body = self._from_float("@to_float(@double_from_bits(($wide | (($wide & $low) + $low)) & ~$low))")
        return body._replace(statements=(to_odd, *body.statements))

    @abstractmethod
    def _to_float(self) -> FunctionBody: ...

    @abstractmethod
    def _from_float(self, value: str) -> FunctionBody: ...


class ScaledHalf(Scaled):
    name = "scaled_half"
    other_names = ()
    summary = "a half, times a power of two"
    stored_as = "half"
    bits = 16
    significand_bits = 11
    smallest_normal = 2.0**-14
    largest = 2.0**16 - 2.0**5
    overflows_from = 2.0**16 - 2.0**4
    room = 8
    dtype = np.dtype(np.float16)

    def _to_float(self) -> FunctionBody:
        return FunctionBody("@from_half(@stored_number)")

    def _from_float(self, value: str) -> FunctionBody:
        return FunctionBody(f"@to_half({value})")


class Float8(Scaled):
    """The vendors' own conversions saturate, so these are written with integers."""

    stored_as = "uchar"
    bits = 8
    room = 2
    in_ml_dtypes: str
    overflow_code: int  # without its sign, as are all codes here. Those above it are NaNs.
    nan_code: int

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        import ml_dtypes  # takes most of a second to load

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.in_ml_dtypes))
        return dtype

    def encode(self, values: ArrayLike) -> Array:
        return super().encode(to_odd_float(values))

    @property
    def _dropped_bits(self) -> int:
        return _FLOAT_FRACTION_BITS - (self.significand_bits - 1)

    def _to_float(self) -> FunctionBody:
        """No step meets a subnormal float, which a device may flush."""
        first_normal = 2 ** (self.significand_bits - 1)
        special = "0x7fc00000" if self.overflow_code == self.nan_code else f"0x7f800000 | $size << {self._dropped_bits}"
        subnormal = f"@to_float($size) * {literal(self.smallest_subnormal, 'float')}"
        return FunctionBody(
            statements=(
                f"@u32 $code = @to_u32(@stored_number), $size = $code & 0x7f, $special = {special};",
                f"@u32 $u = ($size << {self._dropped_bits}) + {_bits_of(self.smallest_normal / 2):#x};",
                f"$u = $size < {first_normal} ? @bits_of_float({subnormal}) : $u;",
                f"$u = $size < {self.overflow_code:#x} ? $u : $special;",
            ),
            result="@float_from_bits($u | $code >> 7 << 31)",
        )

    def _from_float(self, value: str) -> FunctionBody:
        dropped = self._dropped_bits
        rebiased = _bits_of(self.smallest_normal / 2) - (2 ** (dropped - 1) - 1)
        rounder = self.smallest_subnormal * 2**_FLOAT_FRACTION_BITS  # its last bit is worth one subnormal step
        subnormal = f"@bits_of_float(@float_from_bits($size) + {literal(rounder, 'float')}) - {_bits_of(rounder):#x}"
        return FunctionBody(
            statements=(
                f"@u32 $u = @bits_of_float({value}), $size = $u & 0x7fffffff;",
                f"@u32 $overflow = {self.overflow_code:#x}, $nan = {self.nan_code:#x};",
                f"@u32 $code = ($size - {rebiased:#x} + ($size >> {dropped} & 1)) >> {dropped};",
                f"$code = $size < {_bits_of(self.smallest_normal):#x} ? {subnormal} : $code;",
                "$code = $code < $overflow ? $code : $overflow;",
            ),
            result="($size > 0x7f800000 ? $nan : $code) | $u >> 31 << 7",
        )


def _bits_of(power_of_two: float) -> int:
    return (int(math.log2(power_of_two)) + _FLOAT_BIAS) << _FLOAT_FRACTION_BITS


class E4M3(Float8):
    name = "e4m3"
    other_names = ("float8_e4m3fn",)
    summary = "OCP's 8-bit E4M3, times a power of two"
    in_ml_dtypes = "float8_e4m3fn"
    significand_bits = 4
    smallest_normal = 2.0**-6
    largest = 448.0
    overflows_from = math.nextafter(464.0, math.inf)  # the tie goes down, to the even code
    overflow_code = nan_code = 0x7F  # it has no infinity


class E5M2(Float8):
    name = "e5m2"
    other_names = ("float8_e5m2",)
    summary = "OCP's 8-bit E5M2, times a power of two"
    in_ml_dtypes = "float8_e5m2"
    significand_bits = 3
    smallest_normal = 2.0**-14
    largest = 57344.0
    overflows_from = 61440.0
    overflow_code, nan_code = 0x7C, 0x7E
