"""How woven text is spelled in OpenCL C, and the definitions that it needs."""

from collections.abc import Iterable
from functools import cached_property

from halfweave.core.formats import HALF
from halfweave.languages import prelude as interface

from . import words
from .fitted_types import OpenCLFittedTypes
from .lanes import OpenCLLanes
from .words import FP16, FP64, enabling

_NATIVE_HALF = """\
float $from_half(half $h) { return (float)$h; }
half $to_half(float $x) { return (half)$x; }"""


class OpenCLPrelude(interface.Prelude):
    def enable_double(self) -> None:
        self.define(enabling(FP64))

    @property
    def extensions(self) -> set[str]:
        extensions = set()
        if self.half_type and HALF in self._defined_formats:
            extensions.add(FP16)
        if enabling(FP64) in self._definitions:
            extensions.add(FP64)
        return extensions

    def _word(self, word: str) -> str:
        return words.WORDS[word]

    def conversion_word(self, word: str, lanes: int) -> str:
        return words.vector(words.WORDS[word], lanes if word in words.WORDS_WITH_LANES else 1)

    def _half_definitions(self) -> str:
        if self.lacks_half_builtins:
            return "\n".join([f"#define {FP16} 1", enabling(FP16), f"#undef {FP16}", _NATIVE_HALF])
        if self.half_type:
            return "\n".join([enabling(FP16), _NATIVE_HALF])
        typedef = "typedef ushort $half; /* the bits of an IEEE 754 half */"
        fastest = words.SPELLINGS[self.capabilities.spelling or words.PORTABLE]
        portable = words.SPELLINGS[words.PORTABLE]
        if fastest.condition is None:
            return "\n".join([typedef, portable.functions])
        lines = [typedef, f"#if {fastest.condition}"]
        if FP16 in fastest.condition:
            lines.append(enabling(FP16))
        return "\n".join([*lines, fastest.functions, "#else", portable.functions, "#endif"])

    def builtin_type(self, base: str, lanes: int = 1) -> str:
        return words.vector(base, lanes)

    def number(self, value: float, base: str) -> str:
        return words.number(value, base)

    def vector(self, type_: str, components: Iterable[str]) -> str:
        return f"({type_})({', '.join(components)})"

    def lane(self, vector: str, number: int) -> str:
        return f"{vector}.s{number:x}"

    def vector_cast(self, base: str, lanes: int) -> str:
        return f"convert_{words.vector(base, lanes)}"

    def bit_cast(self, base: str, lanes: int = 1) -> str:
        return f"as_{words.vector(base, lanes)}"

    def vector_access(self, lanes: int, *, stores: bool) -> str:
        return f"vstore{lanes}" if stores else f"vload{lanes}"

    def cheaper_builtin(self, name: str, form: str) -> str:
        return f"{form}_{name}"

    @cached_property
    def lanes(self) -> OpenCLLanes:
        return OpenCLLanes(self)

    @cached_property
    def fitted_types(self) -> OpenCLFittedTypes:
        return OpenCLFittedTypes(self)
