"""Values in the making, and the text that takes one from its format to another."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from halfweave.core.formats import BFLOAT16, DOUBLE, FLOAT, FORMATS, HALF, round_to
from halfweave.languages.opencl import words
from halfweave.languages.opencl.prelude import STORAGE_FORMATS, Prelude
from halfweave.source.text import Rope, Text
from halfweave.source.tree import Binding, Constant


@dataclass(frozen=True)
class Value:
    rope: Rope
    format: str | None  # None for what is not floating point
    lanes: int = 1
    binding: Binding = Binding.TIGHT
    reached: bool = False
    unrounded: str | None = None  # the wider type that the text of a half result still has
    constant: Constant | None = None

    def bound(self, binding: Binding) -> Rope:
        return self.rope if self.binding >= binding else ["(", *self.rope, ")"]

    def called(self, function: str, format_: str | None) -> "Value":
        rope = [f"{function}(", *self.bound(Binding.LOOSE), ")"]
        return Value(rope, format_, self.lanes, reached=self.reached)

    def cast(self, format_: str) -> "Value":
        if self.lanes > 1:
            return self.called(f"convert_{format_}{self.lanes}", format_)
        return Value([f"({format_})", *self.bound(Binding.TIGHT)], format_, reached=self.reached)


def rounded(values: tuple[float, ...], format_: str) -> tuple[float, ...]:
    if format_ == DOUBLE:
        return tuple(map(float, values))
    if 0 in values:  # the cache would take -0.0 for 0.0
        return _rounded.__wrapped__(values, format_)
    return _rounded(values, format_)


@lru_cache(maxsize=4096)
def _rounded(values: tuple[float, ...], format_: str) -> tuple[float, ...]:
    return tuple(round_to(np.array(values, np.float64), format_).astype(np.float64).tolist())


def survives(values: tuple[float, ...], format_: str) -> bool:
    """Whether no value becomes zero or infinite in the format."""
    return all(
        (after != 0 and math.isfinite(after)) or before == 0 or not math.isfinite(before)
        for before, after in zip(values, rounded(values, format_), strict=True)
    )


def _same(left: tuple[float, ...], right: tuple[float, ...]) -> bool:
    return all(a == b or (math.isnan(a) and math.isnan(b)) for a, b in zip(left, right, strict=True))


class Converter:
    def __init__(self, text: Text, prelude: Prelude) -> None:
        self._text = text
        self._prelude = prelude

    def number(self, value: Value) -> Value:
        """In a type that C computes with."""
        return self.convert(value, FLOAT) if value.format in STORAGE_FORMATS and value.reached else value

    def convert(self, value: Value, target: str, *, exact: bool = False, static: bool = False) -> Value:
        """Round once to `target`. Unless `exact`, C's own conversion between scalars finishes the job."""
        if value.constant:
            return self._stored_constant(value, value.constant, target, exact, static)
        if value.unrounded:
            value = value.called(self._prelude.conversion(value.unrounded, HALF, value.lanes), HALF)
        if value.format == target:
            return value
        if value.format in STORAGE_FORMATS:
            value = value.called(self._prelude.conversion(value.format, FLOAT, value.lanes), FLOAT)
        if target in STORAGE_FORMATS:
            # An integer that float cannot hold is beyond half, but not beyond bfloat16.
            source = value.format or (DOUBLE if target == BFLOAT16 else FLOAT)
            return value.called(self._prelude.conversion(source, target, value.lanes), target)
        return value.cast(target) if value.format != target and (exact or value.lanes > 1) else value

    def _stored_constant(self, value: Value, constant: Constant, target: str, exact: bool, static: bool) -> Value:
        if value.format == target and not value.reached:
            return value
        if target not in STORAGE_FORMATS and not exact and value.lanes == 1:
            return value
        wanted = rounded(constant.values, target)
        if target not in STORAGE_FORMATS or (target == HALF and self._prelude.half_type):
            return self.constant(value, wanted, target, exact=True)
        if static:
            bits = round_to(np.array(wanted), target).view(np.uint16)
            words = ", ".join(f"{word:#06x} /* {number:g} */" for word, number in zip(bits, wanted, strict=True))
            vector = f"({self._prelude.type(target, value.lanes)})({words})"
            return Value([words if value.lanes == 1 else vector], target, value.lanes)
        # The author's own digits are kept wherever the way through float ends at the same value.
        as_float = rounded(constant.values, FLOAT)
        through = as_float if _same(rounded(as_float, target), wanted) else wanted
        argument = self.constant(value, through, FLOAT, exact=False)
        return argument.called(self._prelude.conversion(FLOAT, target, value.lanes), target)

    def constant(self, value: Value, wanted: tuple[float, ...], type_: str, *, exact: bool) -> Value:
        """A constant with the values `wanted`, for an operation that C carries out in `type_`."""
        constant = value.constant
        assert constant is not None
        value = replace(value, constant=None)
        written = constant.type.base
        as_written = _same(rounded(constant.values, type_), wanted)
        # C widens by itself: an integer to anything, a scalar to a wider format.
        widens = written not in FORMATS or (written, type_, value.lanes) == (FLOAT, DOUBLE, 1)
        if as_written and (written == type_ or (widens and not exact)):
            return replace(value, format=type_)
        if value.lanes > 1:
            numbers = ", ".join(words.number(number, type_) for number in wanted)
            return Value([f"({type_}{value.lanes})({numbers})"], type_, value.lanes)
        if as_written and (type_ == HALF or not constant.literal or self._text.is_macro(constant.span)):
            return value.cast(type_)
        suffixed = self._with_float_suffix(constant, wanted[0]) if type_ == FLOAT else None
        return Value([suffixed or words.number(wanted[0], type_)], type_)

    def _with_float_suffix(self, constant: Constant, wanted: float) -> str | None:
        digits = self._text[constant.span]
        if constant.type.base != DOUBLE or not set(digits) <= set("0123456789.eE+-") or not constant.literal:
            return None
        # Decimal digits round straight to float, which near a tie is not where their double goes.
        value = constant.values[0]
        neighbours = (math.nextafter(value, -math.inf), math.nextafter(value, math.inf))
        return digits + "f" if rounded(neighbours, FLOAT) == (wanted, wanted) else None
