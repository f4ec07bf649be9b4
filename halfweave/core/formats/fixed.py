"""fixed16 and fixed8: a signed integer that counts steps from an offset. Its lowest code reads back as a NaN."""

import numpy as np
from numpy.typing import ArrayLike

from halfweave.core.arrays import Array

from .fitted import MOST_EXPONENT, MOST_STEPS, Encoding, FittedFormat, Wide, least_scale, literal, plus
from .portable_c import FunctionBody

# The ways to decode to float. None has a branch, which would keep a processor's compiler from making vectors.
SPELLINGS = (
    "select",  # convert the integer, and choose between that and a NaN
    "bits",  # likewise, but add it to the bits of a large float. NVIDIA's GPUs add integers faster than they convert.
    "mask",  # convert it, and set all bits of the result for the reserved code
)

_ROOM = 1.75  # times the data's width. With 2, data from 0 to 1 would be on the edge between two scales.
_OFFSET_BITS = 6  # an offset is a multiple of 1/64 of the format's width, so that similar data gets the same one
# In the middle of the numbers whose last bit is worth 1, with their bits. Adding one rounds to an integer.
_ROUNDERS = {"float": (1.5 * 2**23, 0x4B400000), "double": (1.5 * 2**52, 0x4338000000000000)}


class Fixed(FittedFormat):
    has_offset = True
    smallest_normal = 1.0

    def fitted_to(self, low: float, high: float, declared: Wide, *, with_room: bool) -> Encoding | None:
        if max(-low, high) >= 2.0 ** MOST_EXPONENT[declared] * MOST_STEPS[declared]:
            return None
        if with_room:
            spare = (_ROOM - 1) / 2 * (high - low or abs(high) or 1)
            low, high = low - spare, high + spare
        scale = least_scale(max((high - low) / 2 / self.largest, max(-low, high) / MOST_STEPS[declared]), declared)
        while scale <= 2.0 ** MOST_EXPONENT[declared]:
            unit = scale * 2 ** (self.bits - _OFFSET_BITS)
            for offset in (0.0, round((low + high) / 2 / unit) * unit):
                if abs(offset) / scale + self.largest <= MOST_STEPS[declared]:
                    encoding = Encoding(scale=scale, offset=offset)
                    lowest, highest = self.limits(encoding)
                    if lowest <= low and high <= highest:
                        return encoding
            scale *= 2
        return None

    def encode(self, values: ArrayLike) -> Array:
        return self.encode_with(values, Encoding(scale=1))

    def encode_with(self, values: ArrayLike, encoding: Encoding) -> Array:
        with np.errstate(all="ignore"):
            codes = np.rint(np.asarray(values, np.float64) / encoding.scale) - encoding.steps
            return np.where(np.abs(codes) <= self.largest, codes, self._reserved).astype(self.dtype)

    def decode(self, stored: Array, encoding: Encoding) -> Array:
        values = super().decode(stored, encoding)
        values[stored == self._reserved] = np.nan
        return values

    @property
    def _reserved(self) -> int:
        return -int(self.largest) - 1

    def decoder(self, encoding: Encoding, spelling: str | None) -> FunctionBody:
        wide = self.decodes_to(encoding)
        scale, offset = literal(encoding.scale, wide), encoding.offset
        if spelling == "bits" and wide == "float":
            rounder, bits = _ROUNDERS[wide]
            value = f"@float_from_bits(@to_u32($code) + {bits:#x}u) * {scale}"
            value += plus(offset - rounder * encoding.scale, wide)
        elif wide == "float":
            value = f"@to_float($code) * {scale}{plus(offset, wide)}"
        else:
            value = f"(@to_double($code){_plus_integer(encoding.steps)}) * {scale}"
        statements = ("@i32 $code = @to_i32(@stored_number);", f"@{wide} $x = {value};")
        if spelling != "mask" and wide == "float":
            nan = "@u32 $nan = 0x7fc00000;"
            return FunctionBody(f"$code == {self._reserved} ? @float_from_bits($nan) : $x", (*statements, nan))
        is_reserved = f"@to_{_unsigned(wide)}(($code + {self.largest:.0f}) >> 31)"
        return FunctionBody(f"@{wide}_from_bits(@bits_of_{wide}($x) | {is_reserved})", statements)

    def encoder(self, encoding: Encoding, source: Wide) -> FunctionBody:
        """Counted from the lowest value, all that is out of range is a large unsigned number, and so is a NaN."""
        rounder, bits = _ROUNDERS[source]
        largest = int(self.largest)
        added = plus(rounder - encoding.steps, source) if source == "float" else _plus_integer(rounder - encoding.steps)
        rounded = f"$x * {literal(1 / encoding.scale, source)}{added}"
        return FunctionBody(
            statements=(
                f"@{_unsigned(source)} $steps = @bits_of_{source}({rounded}), $beyond = {2 * largest + 1};",
                f"$steps -= {bits - largest:#x};",
            ),
            result=f"($steps < $beyond ? $steps : $beyond) - {largest}",
        )


def _plus_integer(value: float) -> str:
    """Under -cl-single-precision-constant, a double's literal would lose digits."""
    return f" + {value:.0f}" if value >= 0 else f" - {-value:.0f}"


def _unsigned(wide: Wide) -> str:
    return "u32" if wide == "float" else "u64"


class Fixed16(Fixed):
    name = "fixed16"
    other_names = ()
    summary = "steps from an offset; -32768 is out of range"
    stored_as = "short"
    bits = 16
    significand_bits = 15
    largest = 2**15 - 1
    overflows_from = largest + 0.5
    dtype = np.dtype(np.int16)


class Fixed8(Fixed):
    name = "fixed8"
    other_names = ()
    summary = "steps from an offset; -128 is out of range"
    stored_as = "char"
    bits = 8
    significand_bits = 7
    largest = 2**7 - 1
    overflows_from = largest + 0.5
    dtype = np.dtype(np.int8)
