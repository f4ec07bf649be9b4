"""Tell which other language a file is in, once Clang has found that it is no OpenCL C."""

import re
from pathlib import PurePath

from halfweave.source.expansion.lexer import lines_of

# Each language's endings, and what gives it away in the code, with a space between tokens. The first that fits counts.
_LANGUAGES = {
    "PTX": (".ptx", r"^\. version \d.*\n\. target "),
    "SPIR-V": (".spv .spvasm", r"^OpCapability |^OpMemoryModel "),
    "Python with Triton": ("", r"^@ triton \. |^import triton\b"),
    "Python with Numba": ("", r"^(from|import) numba\b|^@ (cuda \. jit|njit)\b"),
    "Python": (".py .ipynb", r"^(import \w+( \. \w+)*( as \w+)?|from [\w .]+ import [^;\n]+|def \w+ \( .*\) .*:)$"),
    "Fortran": (".f .for .f77 .f90 .f95 .f03 .f08 .cuf", r"(?i)^(implicit none|end (subroutine|program|module)\b.*)$"),
    "Metal": (".metal", r"\bmetal_stdlib\b|\bnamespace metal\b|\[ \[ (buffer \(|thread_position_in_grid)"),
    "WGSL": (".wgsl", r"@ (compute|workgroup_size|group \()|\bvar < storage\b"),
    "HLSL": (".hlsl .hlsli .fx", r"\[ numthreads \(|\b(RW)?StructuredBuffer <|: SV_\w+"),
    "GLSL": (".glsl .comp .vert .frag", r"^# version \d|\blayout \( (local_size_x|std430|binding)|\bgl_[A-Z]\w+"),
    "SYCL": (".sycl", r"\bsycl (: :|\. hpp|/ )|\bnamespace sycl\b"),
    "HIP": (".hip", r"\bhip_runtime\b|\bhip(ThreadIdx_x|BlockIdx_x|LaunchKernelGGL|Malloc)\b"),
    "CUDA": (".cu .cuh", r"\b(__global__|__device__|cuda_runtime|cudaMalloc)\b|\b(threadIdx|blockIdx) \."),
    "C++ host code": (".cpp .cc .cxx", r"^# include < (iostream|vector|string|CL / \w+ \. hpp)\b|\bstd : :"),
    "C host code": (".c", r"^# include < (std(io|lib)|math|CL / cl|OpenCL / opencl) \. h >|\bint main \("),
}
_OPENCL = re.compile(r"\b(__kernel|__global)\b|\bget_(global|local|group)_id \(|\bglobal (\w+ )+\*")
# Host programs hold their kernels in these.
_LONG_STRING = re.compile(r"(\"{3}|'{3}).*?(\1|\Z)|\bR\"(\w*)\(.*?(\)\3\"|\Z)", re.DOTALL)
_SPIR_V = ("\x03\x02\x23\x07", "\x07\x23\x02\x03")


def other_language(name: str, text: str) -> str | None:
    """Return None if it may be OpenCL C with a mistake in it. `text` is without the branches that are left out."""
    if text.startswith(_SPIR_V):
        return "SPIR-V"
    # Comments and strings say nothing of the language.
    lines = lines_of(_LONG_STRING.sub("", text))
    code = "\n".join(" ".join(token for token in line.tokens if token[0] not in "\"'") for line in lines)
    if _OPENCL.search(code):
        return None
    ending = PurePath(name).suffix.lower()
    by_code = (language for language, (_, signs) in _LANGUAGES.items() if re.search(signs, code, re.MULTILINE))
    by_ending = (language for language, (endings, _) in _LANGUAGES.items() if ending in endings.split())
    language = next(by_code, None) or next(by_ending, None)
    return "CUDA, whose files end in .cu" if language == "CUDA" else language
