"""Predict from a buffer's range and histogram how far each format rounds its values."""

import math
from typing import NamedTuple

from halfweave.core.formats import FITTED_FORMATS, FORMATS
from halfweave.core.formats.fitted import Encoding
from halfweave.core.ranges import Range

_TYPICAL = 1.5  # a magnitude from 2^n to 2^(n+1), in units of 2^n


class Rounding(NamedTuple):
    """Root mean squares of the error of storing each value once. They are infinite if some value overflows."""

    absolute: float  # as a share of the largest magnitude
    relative: float

    def share_of(self, other: "Rounding") -> float:
        """The more hopeful of the two ratios, since it depends on the kernel and the metric which one counts."""
        return min(own / others if others else math.inf for own, others in zip(self, other, strict=True))


def step_at(magnitude: float, format_: str, encoding: Encoding | None = None) -> float:
    """The distance between the format's neighbouring values."""
    numbers, scale = FORMATS[format_], encoding.scale if encoding else 1
    if format_ in FITTED_FORMATS and FITTED_FORMATS[format_].has_offset:
        return scale
    normal = math.ldexp(1, math.frexp(magnitude)[1] - numbers.significand_bits) if magnitude else 0
    return max(normal, numbers.smallest_subnormal * scale)


def rounding_of(values: Range, format_: str, encoding: Encoding | None = None) -> Rounding:
    if encoding is None and values.largest >= FORMATS[format_].overflows_from:
        return Rounding(math.inf, math.inf)
    if not values.largest:
        return Rounding(0, 0)
    top = math.frexp(values.largest)[1] - 1
    histogram = {exponent: count for exponent, count in values.histogram.items() if exponent <= top} or {top: 1}
    absolute = relative = 0.0
    for exponent, count in histogram.items():
        magnitude = math.ldexp(_TYPICAL, exponent)
        error = min(step_at(magnitude, format_, encoding) / math.sqrt(12), magnitude)
        absolute += count * (error / values.largest) ** 2
        relative += count * (error / magnitude) ** 2
    total = sum(histogram.values())
    return Rounding(math.sqrt(absolute / total), math.sqrt(relative / total))
