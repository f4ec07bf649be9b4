"""The options of nvcc that a campaign may give, beside -D and -I."""

import re
from collections.abc import Iterable

from .headers import STANDARD_HEADER, nvidia_folders

FAST_MATH = "--use_fast_math"
DEFAULT_STANDARD = "c++17"
EXAMPLES = (FAST_MATH, "--fmad=false", "--ftz=true", "--prec-div=false", "--prec-sqrt=false", "-std=c++20")

# nvcc takes each with one dash or with two. None of them can hold a path, since a server hands them to a compiler.
_FOR_NVRTC = re.compile(
    r"--?(use_fast_math|restrict|extra-device-vectorization|(fmad|ftz|prec-div|prec-sqrt)=(true|false)"
    r"|maxrregcount=\d{1,3})",
    re.ASCII,
)
_STANDARD = re.compile(r"--?std=c\+\+(11|14|17|20)")
# These are for the host's code, for debugging, or choose a GPU, which the device does here.
_IGNORED = re.compile(
    r"-O[0-3]|-[gw]|-m64|--?(lineinfo|generate-line-info|expt-relaxed-constexpr|(expt-)?extended-lambda)"
    r"|--?(arch|gpu-architecture)=(native|(sm|compute)_\d+[af]?)",
    re.ASCII,
)


def is_flag(word: str) -> bool:
    return any(pattern.fullmatch(word) for pattern in (_FOR_NVRTC, _STANDARD, _IGNORED))


def standard_of(words: Iterable[str]) -> str:
    """NVIDIA's own headers need C++17, which also takes what was written for an older standard."""
    return "c++20" if any(word.endswith("std=c++20") for word in words) else DEFAULT_STANDARD


def for_nvrtc(options: Iterable[str]) -> list[str]:
    """Return all of NVRTC's options but the architecture. It also needs `headers.own_headers`."""
    words = list(options)
    defines = [word for word in words if word.startswith("-D")]
    flags = ["--" + word.lstrip("-") for word in words if _FOR_NVRTC.fullmatch(word)]
    return [
        *defines,
        *dict.fromkeys(flags),
        f"--std={standard_of(words)}",
        # Host code is left out of the text, so a function with no mark is constexpr, and device code calls it.
        "--device-as-default-execution-space",
        "--disable-warnings",
        f"--pre-include={STANDARD_HEADER}",
        *(f"--include-path={folder}" for folder in nvidia_folders()),
    ]
