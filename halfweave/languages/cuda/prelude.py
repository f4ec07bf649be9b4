"""How woven text is spelled in CUDA C++, and the definitions that it needs."""

from collections.abc import Iterable
from functools import cached_property

from halfweave.core.formats import FLOAT, FORMATS, HALF, STORAGE_FORMATS, width
from halfweave.languages import prelude as interface

from . import builtins, words
from .fitted_types import CudaFittedTypes
from .lanes import CudaLanes
from .words import BFLOAT16, LANE_NAMES

_SHORT_NAMES = {HALF: "half", BFLOAT16: "bfloat16"}  # in NVIDIA's conversions
_OF_PAIRS = {
    (HALF, FLOAT): "__half22float2",
    (FLOAT, HALF): "__float22half2_rn",
    (BFLOAT16, FLOAT): "__bfloat1622float2",
    (FLOAT, BFLOAT16): "__float22bfloat162_rn",
}
_BIT_CASTS = {"int": "__float_as_int", "uint": "__float_as_uint", "long": "__double_as_longlong"}
# A function of the author's that the host calls too needs its conversions on both sides.
_EVERYWHERE = "__host__ __device__ inline"
_BITS_EVERYWHERE = {
    "bits_of_float": ("float", "unsigned"),
    "float_from_bits": ("unsigned", "float"),
    "bits_of_double": ("double", "unsigned long long"),
    "double_from_bits": ("unsigned long long", "double"),
}
_BIT_CAST = """\
{target} ${name}({source} $x)
{{
#ifdef __CUDA_ARCH__
    return {intrinsic}($x);
#else
    {target} $y;
    memcpy(&$y, &$x, sizeof $y);
    return $y;
#endif
}}"""


class CudaPrelude(interface.Prelude):
    divides_halves = False  # `__hdiv` is approximate
    has_vector_operators = False

    @property
    def lacks_half_builtins(self) -> bool:
        return False

    @property
    def has_half_literals(self) -> bool:
        return False

    def enable_double(self) -> None:
        """Every GPU that CUDA runs on has it."""

    @property
    def extensions(self) -> set[str]:
        return set()

    def _word(self, word: str) -> str:
        if word in words.POSITIONS:
            x, y, z = (words.POSITIONS[word].replace("#", axis) for axis in "xyz")
            self.define(
                self.function(f"size_t ${word}(int $axis) {{ return $axis == 0 ? {x} : $axis == 1 ? {y} : {z}; }}")
            )
        elif word in words.ATOMICS:
            self.define(f"template <class $Int> {self.function(words.ATOMICS[word])}")
        else:
            return words.WORDS[word]
        return self.prefix + word

    def conversion_word(self, word: str, lanes: int) -> str:
        if word == "function":
            return _EVERYWHERE
        source, target = _BITS_EVERYWHERE[word]
        code = _BIT_CAST.format(name=word, source=source, target=target, intrinsic=words.WORDS[word])
        self.define(f"{_EVERYWHERE} {code}")
        return self.prefix + word

    # Formats

    def fixed_spelling(self, lanes: int) -> str:
        return "bits"

    def _plain_type(self, format_: str, lanes: int) -> str:
        if FORMATS[format_].is_storage_only and format_ not in words.HEADERS:
            raise ValueError(f"{format_} is not a type of the language, and has no code that converts it")
        return self.builtin_type(format_, lanes)

    def builtin_type(self, base: str, lanes: int = 1) -> str:
        """CUDA's vectors of 16 bits end at two lanes."""
        if base in words.HEADERS:
            self.define(f"#include <{words.HEADERS[base]}>")
        scalar = words.scalar(base)
        if lanes == 1:
            return scalar
        if base in STORAGE_FORMATS and lanes == 2:
            return f"{scalar}2"
        if base not in STORAGE_FORMATS:
            return f"{base}{lanes}"
        alignment = "" if lanes == 3 else f"__align__({width(base) * lanes}) "
        self.define(f"struct {alignment}${base}_{lanes} {{ {scalar} {', '.join(LANE_NAMES[:lanes])}; }};")
        return f"{self.prefix}{base}_{lanes}"

    def conversion(self, source: str, target: str, lanes: int) -> str:
        source_type, target_type = self.builtin_type(source, lanes), self.builtin_type(target, lanes)
        if lanes == 1:
            return f"__{_SHORT_NAMES.get(source, source)}2{_SHORT_NAMES.get(target, target)}"
        if lanes == 2 and (source, target) in _OF_PAIRS:
            return _OF_PAIRS[source, target]
        is_plain = source not in STORAGE_FORMATS and target not in STORAGE_FORMATS
        function = f"({words.scalar(target)})" if is_plain else self.conversion(source, target, 1)
        converted = ", ".join(f"{function}($v.{lane})" for lane in LANE_NAMES[:lanes])
        name = f"{source}_to_{target}_{lanes}"
        self.define(f"{_EVERYWHERE} {target_type} ${name}({source_type} $v) {{ return {{{converted}}}; }}")
        return self.prefix + name

    def vector_conversion(self, source: str, target: str, lanes: int) -> str:
        return self.conversion(source, target, lanes)

    def from_bits(self, format_: str, bits: str) -> str:
        return f"{self.builtin_type(format_)}_raw{{{bits}}}"

    def volatile_read(self, format_: str, lanes: int) -> tuple[str, str]:
        scalar = self.builtin_type(format_)
        if lanes == 1:
            return f"{scalar}({scalar}_raw(", "))"
        vector = self.builtin_type(format_, lanes)
        read = ", ".join(f"{scalar}({scalar}_raw($v.{lane}))" for lane in LANE_NAMES[:lanes])
        return self.helper("read", vector, f"const volatile {vector} &$v", f"return {{{read}}};") + "(", ")"

    def _half_definitions(self) -> str:
        return f"#include <{words.HEADERS[HALF]}>"

    # Expressions

    def number(self, value: float, base: str) -> str:
        if base in words.HEADERS:
            self.builtin_type(base)
        return words.number(value, base)

    def vector(self, type_: str, components: Iterable[str]) -> str:
        return f"{type_}{{{', '.join(components)}}}"

    def lane(self, vector: str, number: int) -> str:
        return f"{vector}.{LANE_NAMES[number]}"

    def bit_cast(self, base: str, lanes: int = 1) -> str:
        return _BIT_CASTS[base]

    def cheaper_builtin(self, name: str, form: str) -> str:
        return builtins.intrinsic_for(name)

    def builtin_for_type(self, name: str, base: str) -> str:
        if builtins.describe(name).makes_vector:
            return f"make_{base}{name[-1]}"
        exact = builtins.exact_in(name, base)
        if exact is None:
            return self.helper("divide", base, f"{base} $x, {base} $y", "return $x / $y;")
        return exact

    def unshadowed(self, builtin: str) -> str:
        signature = self.function(f"auto ${builtin}($Args... $x)")
        self.define(f"template <class... $Args> {signature} {{ return {builtin}($x...); }}")
        return self.prefix + builtin

    @cached_property
    def lanes(self) -> CudaLanes:
        return CudaLanes(self)

    @cached_property
    def fitted_types(self) -> CudaFittedTypes:
        return CudaFittedTypes(self)
