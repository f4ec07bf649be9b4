"""Write the text that takes a value from its format to another, with one rounding."""

import math
from dataclasses import replace

from halfweave.core.arrays import Array
from halfweave.core.formats import (
    DOUBLE,
    FLOAT,
    FORMATS,
    HALF,
    STORAGE_FORMATS,
    dtype_of,
    round_to,
    width,
)
from halfweave.core.formats.fitted import Wide
from halfweave.languages.fitted import FittedText
from halfweave.languages.fitted_types import FittedSite
from halfweave.languages.prelude import Prelude
from halfweave.source.program import Binding, Constant
from halfweave.source.text import Text
from halfweave.transforms.values import Value

from .constants import Numbers, are_same, rounded

_EXACT_INTEGERS = 2 ** FORMATS[FLOAT].significand_bits  # float holds every integer up to this one


class Converter:
    def __init__(self, text: Text, prelude: Prelude) -> None:
        self._text = text
        self._prelude = prelude
        self._fitted = FittedText(prelude)

    def computable(self, value: Value) -> Value:
        """Return the value in a type that C computes with."""
        if value.fitted:
            return self._decoded(value, value.fitted)
        return self.convert(value, FLOAT) if value.format in STORAGE_FORMATS and value.reached else value

    def for_place(self, value: Value, place: Value, *, exact: bool = False, static: bool = False) -> Value:
        """Convert a value to how that place stores its values."""
        site = place.fitted
        if site is None:
            return self.convert(value, place.format or FLOAT, exact=exact, static=static)
        if value.fitted == site:
            return self._readable(value)
        if value.constant:
            return self._encoded_constant(value, value.constant, site, static=static)
        value = self.computable(replace(value, reached=True))
        if value.unrounded:
            value = self.convert(value, FLOAT)
        # Float holds every integer that is in range, unless the range is very wide.
        is_wide = value.format is None and max(map(abs, site.format.limits(site.encoding))) > _EXACT_INTEGERS
        source: Wide = "double" if is_wide or DOUBLE in (value.format, site.decodes_to) else "float"
        return self._encoded(self.convert(value, source), site, source)

    def convert(self, value: Value, target: str, *, exact: bool = False, static: bool = False) -> Value:
        """Round once to `target`. Unless `exact`, C's own conversion between scalars finishes the job.

        A `static` value has to be known at compile time, so it cannot call a function.
        """
        if value.constant:
            return self._converted_constant(value, value.constant, target, exact=exact, static=static)
        value = self._decoded(value, value.fitted) if value.fitted else self._readable(value)
        if value.unrounded:
            value = self._through_function(value, value.unrounded, HALF)
        if value.format == target:
            return value
        if value.format in STORAGE_FORMATS:
            value = self._through_function(value, value.format, FLOAT)
        if target in STORAGE_FORMATS:
            return self._through_function(value, value.format or _type_for_integers(target), target)
        if value.format != target and (exact or value.lanes > 1):
            return self._cast(value, target)
        return value

    def constant(self, value: Value, wanted: Numbers, type_: str, *, exact: bool) -> Value:
        """Return a constant with the wanted values, for an operation that C carries out in `type_`."""
        constant, prelude = value.constant, self._prelude
        assert constant is not None
        value = replace(value, constant=None)
        written_type = constant.type.base
        digits_fit = are_same(rounded(constant.values, type_), wanted)
        # C widens by itself: an integer to anything, and a scalar to a wider format.
        widens = written_type not in FORMATS or (written_type == FLOAT and type_ == DOUBLE and value.lanes == 1)
        if digits_fit and (written_type == type_ or (widens and not exact)):
            return replace(value, format=type_)
        if value.lanes > 1:
            literals = [prelude.number(number, type_) for number in wanted]
            return Value([prelude.vector(prelude.builtin_type(type_, value.lanes), literals)], type_, value.lanes)
        if digits_fit and (type_ == HALF or not constant.literal or self._text.is_macro(constant.span)):
            return self._cast(value, type_)
        suffixed = self._with_float_suffix(constant, wanted[0]) if type_ == FLOAT else None
        return Value([suffixed or prelude.number(wanted[0], type_)], type_)

    def _readable(self, value: Value) -> Value:
        if value.is_volatile and value.fitted:
            before, after = self._prelude.fitted_types.read(value.fitted, value.lanes)
        elif value.is_volatile and value.format in STORAGE_FORMATS:
            before, after = self._prelude.volatile_read(value.format, value.lanes)
        else:
            return value
        return _between(before, value, after)

    def _decoded(self, value: Value, site: FittedSite) -> Value:
        if value.is_volatile or (value.is_member and value.lanes == 1):
            before, after = self._prelude.fitted_types.read(site, value.lanes)
            value = _between(before, value, after)
        return value.passed_to(self._fitted.decoder(site, value.lanes), site.decodes_to)

    def _encoded(self, value: Value, site: FittedSite, source: Wide) -> Value:
        encoded = value.passed_to(self._fitted.encoder(site, source, value.lanes), site.format.name)
        return replace(encoded, fitted=site)

    def _encoded_constant(self, value: Value, constant: Constant, site: FittedSite, *, static: bool) -> Value:
        def stored(numbers: Numbers) -> Numbers:
            return tuple(site.format.decode(site.format.encode_with(numbers, site.encoding), site.encoding).tolist())

        wanted = stored(constant.values)
        if static:
            codes = site.format.encode_with(constant.values, site.encoding)
            text = self._as_bits(codes, wanted, site.format.name, value.lanes, site)
            return Value([text], site.format.name, value.lanes, fitted=site)
        # The author's own digits are kept wherever they end at the same value.
        written = rounded(constant.values, site.decodes_to)
        argument = written if are_same(stored(written), wanted) else wanted
        return self._encoded(self.constant(value, argument, site.decodes_to, exact=False), site, site.decodes_to)

    def _through_function(self, value: Value, source: str, target: str) -> Value:
        return value.passed_to(self._prelude.conversion(source, target, value.lanes), target)

    def _cast(self, value: Value, target: str) -> Value:
        if value.lanes > 1:
            return value.passed_to(self._prelude.vector_conversion(value.format or target, target, value.lanes), target)
        rope = [f"({self._prelude.builtin_type(target)})", *value.bound(Binding.TIGHT)]
        return Value(rope, target, reached=value.reached)

    def _converted_constant(self, value: Value, constant: Constant, target: str, *, exact: bool, static: bool) -> Value:
        if value.format == target and not value.reached:
            return value
        if target not in STORAGE_FORMATS and not exact and value.lanes == 1:
            return value
        wanted = rounded(constant.values, target)
        if target not in STORAGE_FORMATS or (target == HALF and self._prelude.has_half_literals):
            return self.constant(value, wanted, target, exact=True)
        if static:
            return Value([self._as_bits(round_to(wanted, target), wanted, target, value.lanes)], target, value.lanes)
        # The author's own digits are kept wherever the way through float ends at the same value.
        as_float = rounded(constant.values, FLOAT)
        argument = as_float if are_same(rounded(as_float, target), wanted) else wanted
        return self._through_function(self.constant(value, argument, FLOAT, exact=False), FLOAT, target)

    def _as_bits(self, codes: Array, numbers: Numbers, format_: str, lanes: int, site: FittedSite | None = None) -> str:
        prelude, size = self._prelude, width(format_)
        type_ = prelude.type(format_, lanes, site)
        stored = site.format.stored_as if site else format_
        if stored in STORAGE_FORMATS:
            spelt = [f"0x{bits:0{2 * size}x}" for bits in codes.view(f"u{size}")]
        else:
            spelt = list(map(str, codes.view(dtype_of(stored))))
        spelt = [
            prelude.fitted_types.constant(site, code) if site else prelude.from_bits(stored, code) for code in spelt
        ]
        literals = [f"{code} /* {number:g} */" for code, number in zip(spelt, numbers, strict=True)]
        return ", ".join(literals) if lanes == 1 else self._prelude.vector(type_, literals)

    def _with_float_suffix(self, constant: Constant, wanted: float) -> str | None:
        digits = self._text[constant.span]
        if constant.type.base != DOUBLE or not set(digits) <= set("0123456789.eE+-") or not constant.literal:
            return None
        # Decimal digits round straight to float, which near a tie is not where their double goes.
        number = constant.values[0]
        neighbours = (math.nextafter(number, -math.inf), math.nextafter(number, math.inf))
        return digits + "f" if rounded(neighbours, FLOAT) == (wanted, wanted) else None


def _between(before: str, value: Value, after: str) -> Value:
    rope = [before, *value.bound(Binding.LOOSE), after]
    return Value(rope, value.format, value.lanes, reached=value.reached, fitted=value.fitted)


def _type_for_integers(target: str) -> str:
    """An integer would be rounded twice by way of float, unless all that float rounds overflow the target anyway."""
    return FLOAT if FORMATS[target].overflows_from <= _EXACT_INTEGERS else DOUBLE
