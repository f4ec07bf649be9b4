"""OpenCL's build options beside -D and -I: the standard's, and those of each vendor's GPUs."""

import re
from collections.abc import Iterable

# These change what the text means, so Clang is given them too.
LANGUAGE_FLAGS = (
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    *(f"-cl-std=CL{version}" for version in ("1.0", "1.1", "1.2", "2.0", "3.0")),
)
_DRIVER_FLAGS = ("-w", "-g", "-cl-no-subgroup-ifp")
WARNINGS_AS_ERRORS = "-Werror"
STANDARD_FLAGS = (*LANGUAGE_FLAGS, *_DRIVER_FLAGS, WARNINGS_AS_ERRORS)

# None of them can hold a path, since a server hands them to a compiler.
_NAME = r"[\w-]+(=[\w+]+)?"
_OF_VENDORS = {
    "NVIDIA": re.compile(rf"-cl-nv-{_NAME}", re.ASCII),
    "Intel": re.compile(rf"-(cl-intel|ze-opt|ze-intel)-{_NAME}", re.ASCII),
    "Advanced Micro Devices": re.compile(
        r"-O[0-5]|-f(no-)?bin-[a-z]+|-m(no-)?(cumode|wavefrontsize64|unsafe-fp-atomics)"
    ),
    "ARM": re.compile(rf"-cl-arm-{_NAME}", re.ASCII),
    "QUALCOMM": re.compile(rf"-qcom-{_NAME}", re.ASCII),
}


def is_flag(word: str) -> bool:
    return word in STANDARD_FLAGS or _vendor_of(word) is not None


def for_driver(options: Iterable[str], gpu_vendor: str | None) -> list[str]:
    """A driver refuses another vendor's flags. And woven text may get warnings that the original does not."""
    return [
        word
        for word in options
        if word != WARNINGS_AS_ERRORS and ((vendor := _vendor_of(word)) is None or vendor in (gpu_vendor or ""))
    ]


def _vendor_of(word: str) -> str | None:
    return next((vendor for vendor, pattern in _OF_VENDORS.items() if pattern.fullmatch(word)), None)
