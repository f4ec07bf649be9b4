"""How OpenCL C is read: Clang's set-up, the build options, address spaces, vectors and pragmas."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from halfweave.core.errors import suggest
from halfweave.core.formats import NUMBERS
from halfweave.source.builtins import Builtin
from halfweave.source.frontend import Frontend

from . import flags
from .builtins import LANES, describe
from .other_languages import other_language
from .vendors import ANY_VENDOR, Vendor, vendor_for

# Drivers built on older compilers accept these with a warning, so real kernels have them.
_TOLERATED = ("incompatible-pointer-types", "int-conversion", "implicit-int")
_CLANG_ARGUMENTS = ("-x", "cl", "-cl-std=CL1.2", "-fasm", *(f"-Wno-{warning}" for warning in _TOLERATED))
# Clang's own NAN reinterprets an integer, and its tree shows only that integer.
_NAN = "#undef NAN\n#define NAN (0.0f / 0.0f)\n"
_SPACES = {1: "global", 2: "local", 3: "constant", 5: "generic"}
_SCALAR_TYPES = "char uchar short ushort int uint long ulong half float double".split()
_LOOP_HINTS = (["unroll"], ["nounroll"], ["ivdep"], ["clang", "loop"])
_ARITHMETIC_PRAGMAS = (["OPENCL"], ["STDC"], ["clang", "fp"])


@dataclass(frozen=True)
class OpenCLFrontend(Frontend):
    vendor: Vendor = ANY_VENDOR

    name = "OpenCL C"
    platform = "OpenCL"
    suffix = ".cl"
    vector_lanes = LANES
    global_id = "get_global_id"
    global_size = "get_global_size"
    group_id = "get_group_id"
    local_id = "get_local_id"
    local_size = "get_local_size"
    integer_multiply = "mul24"
    integer_multiply_add = "mad24"
    local_keyword = "__local"
    reserved_prefixes = ("__", "cl_", "CL_")

    def clang_arguments(self) -> Sequence[str]:
        return (*_CLANG_ARGUMENTS, "-target", self.vendor.target, *self.vendor.arguments)

    def clang_flags(self, words: Sequence[str]) -> Sequence[str]:
        return [word for word in words if word in flags.LANGUAGE_FLAGS]

    def for_error(self, message: str) -> Frontend | None:
        vendor = vendor_for(message) if self.vendor == ANY_VENDOR else None
        return OpenCLFrontend(vendor) if vendor else None

    def forced_headers(self) -> Mapping[str, str]:
        return {"vendor.h": self.vendor.header, "nan.h": _NAN}

    def headers_for_tree(self, text: str) -> Mapping[str, str]:
        return {"as_type.h": _reinterpreting_functions() if "as_" in text else ""}

    def is_harmless_error(self, message: str) -> bool:
        # Clang is given `as_float` and its kin as functions, so it does not take them for constants. Drivers do.
        return "not a compile-time constant" in message

    def is_flag(self, word: str) -> bool:
        return flags.is_flag(word)

    def flag_hint(self, word: str) -> str:
        if word.startswith("-cl"):
            return suggest(word, flags.STANDARD_FLAGS)
        return "use -D, -I, OpenCL's own flags, or a vendor's such as -cl-nv-*"

    def other_language(self, file: str, text: str) -> str | None:
        return other_language(file, text)

    def is_kernel(self, function_type: str) -> bool:
        # Clang shows `__kernel` only as a calling convention.
        return "device_kernel" in function_type

    def is_overloadable(self, mangled_name: str) -> bool:
        return mangled_name.startswith("_Z")

    def address_space(self, number: int) -> str:
        return _SPACES.get(number, "private")

    def pointee_qualifiers(self, space: str, *, volatile: bool) -> str:
        qualifiers = "" if space == "generic" else f"__{space} "
        return f"volatile {qualifiers}" if volatile else qualifiers

    def type_name(self, base: str, lanes: int) -> str:
        return _type_name(base, lanes)

    def swizzle_lanes(self, member: str, lanes: int) -> list[int] | None:
        every = list(range(4 if lanes == 3 else lanes))
        middle = len(every) // 2
        halves = {"lo": every[:middle], "hi": every[middle:], "even": every[::2], "odd": every[1::2]}
        if member in halves:
            return halves[member]
        if re.fullmatch(r"[sS][0-9a-fA-F]+", member):
            return [int(digit, 16) for digit in member[1:]]
        for letters in ("xyzw", "rgba"):
            if set(member) <= set(letters):
                return [letters.index(letter) for letter in member]
        return None

    def builtin(self, name: str) -> Builtin:
        return describe(name)

    def disabled_extension(self, pragma: Sequence[str]) -> str | None:
        match pragma:
            case ["OPENCL", "EXTENSION", extension, ":", "disable"]:
                return extension
        return None

    def is_loop_hint(self, pragma: Sequence[str]) -> bool:
        return _starts_with_any(pragma, _LOOP_HINTS)

    def is_setting(self, pragma: Sequence[str]) -> bool:
        return _starts_with_any(pragma, [["OPENCL"]])

    def affects_arithmetic(self, pragma: Sequence[str]) -> bool:
        return _starts_with_any(pragma, _ARITHMETIC_PRAGMAS)


def _type_name(base: str, lanes: int) -> str:
    return f"{base}{lanes}" if lanes > 1 else base


def _starts_with_any(words: Sequence[str], starts: Sequence[list[str]]) -> bool:
    return any(list(words[: len(start)]) == start for start in starts)


@cache
def _reinterpreting_functions() -> str:
    """Declare `as_float` and its kin as functions. Clang has them as macros, which hide their argument's span."""
    sizes = {
        _type_name(base, lanes): NUMBERS[base] * (4 if lanes == 3 else lanes)
        for base in _SCALAR_TYPES
        for lanes in LANES
    }
    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
    for result, size in sizes.items():
        lines.append(f"#undef as_{result}")
        lines += [
            f"{result} __attribute__((overloadable)) as_{result}({argument});"
            for argument in sizes
            if sizes[argument] == size
        ]
    return "\n".join([*lines, "#pragma OPENCL EXTENSION cl_khr_fp16 : disable", ""])
