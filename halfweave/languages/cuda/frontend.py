"""How CUDA C++ is read: Clang's set-up, the options, and the structs that stand for numbers."""

import os
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from halfweave.core.errors import suggest
from halfweave.source.builtins import Builtin
from halfweave.source.frontend import Frontend

from . import flags, headers, words
from .builtins import describe

_CLANG_ARGUMENTS = (
    *("-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", "-nocudainc", "-nocudalib", "-nobuiltininc"),
    *("--cuda-path=/nonexistent", "-fgnuc-version=0", "-ferror-limit=0", "-w"),
    # nvcc takes these with a warning.
    *("-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal"),
    *("-DHALFWEAVE_PARSING", "-D__CUDACC__", "-D__CUDACC_RTC__", "-D__NVCC__"),
    *("-D__CUDACC_VER_MAJOR__=13", "-D__CUDACC_VER_MINOR__=0", "-D__CUDACC_VER_BUILD__=88"),
    *("-DCUDA_VERSION=13000", "-DCUDART_VERSION=13000"),
)
_LOOP_HINTS = ("unroll", "nounroll")


@dataclass(frozen=True)
class CudaFrontend(Frontend):
    name = "CUDA C++"
    platform = "CUDA"
    suffix = ".cu"
    vector_lanes = (1, 2, 3, 4, 8)
    global_id = "blockIdx * blockDim + threadIdx"  # no call has this name
    global_size = "gridDim * blockDim"
    group_id = "blockIdx"
    local_id = "threadIdx"
    local_size = "blockDim"
    integer_multiply = "__mul24"
    integer_multiply_add = "__mul24 and +"
    local_keyword = "__shared__"
    reserved_prefixes = ("__CUDA_ARCH",)
    is_cxx = True
    pads_three_lanes = False

    def clang_arguments(self) -> Sequence[str]:
        return _CLANG_ARGUMENTS

    def clang_flags(self, words: Sequence[str]) -> Sequence[str]:
        return [f"-std={flags.standard_of(words)}"]

    def for_error(self, message: str) -> Frontend | None:
        return None

    def forced_headers(self) -> Mapping[str, str]:
        return {"cuda_for_clang.h": _for_clang()}

    def own_headers(self) -> Mapping[str, str]:
        return headers.own_headers()

    def system_folders(self) -> Sequence[Path]:
        return headers.nvidia_folders()

    def is_copy_of_own_headers(self, folder: Path) -> bool:
        return os.path.isfile(folder / "crt" / "host_defines.h")  # noqa: PTH113 (Path.is_file raises on a long name)

    def may_differ_by_device(self, macro: str) -> bool:
        return macro.startswith("__CUDA_ARCH")

    def is_needed(self, header: str, names: Set[str]) -> bool:
        return headers.is_needed(header, names)

    def headers_for_tree(self, text: str) -> Mapping[str, str]:
        return {}

    def is_harmless_error(self, message: str) -> bool:
        return False

    def is_flag(self, word: str) -> bool:
        return flags.is_flag(word)

    def flag_hint(self, word: str) -> str:
        return f"use -D, -I, or nvcc's options for device code; {suggest(word, flags.EXAMPLES)}"

    def other_language(self, file: str, text: str) -> str | None:
        is_opencl = re.search(r"\b__kernel\s+void\b|\bget_global_id\s*\(", text) and not re.search(
            r"__global__\s.*\bvoid\b|\bvoid\s+__global__", text
        )
        return "OpenCL C, whose files end in .cl" if is_opencl else None

    def number_type(self, struct: str) -> tuple[str, int] | None:
        return words.number_type(struct)

    def fitted_struct(self, struct: str) -> str | None:
        return words.fitted_struct(struct)

    def pointee_qualifiers(self, space: str, *, volatile: bool) -> str:
        return "volatile " if volatile else ""

    def type_name(self, base: str, lanes: int) -> str:
        return f"{base}{lanes}" if lanes > 1 else base

    def swizzle_lanes(self, member: str, lanes: int) -> list[int] | None:
        return [words.LANE_NAMES.index(member)] if member in words.LANE_NAMES else None

    def builtin(self, name: str) -> Builtin:
        return describe(name)

    def position_text(self, query: str) -> str:
        return f"{query}.x" if query.isidentifier() else "blockIdx.x * blockDim.x + threadIdx.x"

    def disabled_extension(self, pragma: Sequence[str]) -> str | None:
        return None

    def is_loop_hint(self, pragma: Sequence[str]) -> bool:
        return any(word in _LOOP_HINTS for word in pragma[:1])

    def is_setting(self, pragma: Sequence[str]) -> bool:
        return False

    def affects_arithmetic(self, pragma: Sequence[str]) -> bool:
        return False


@cache
def _for_clang() -> str:
    return resources.files(__package__).joinpath("clang.h").read_text("ascii")
