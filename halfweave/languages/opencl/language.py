"""OpenCL C as a `Language`."""

from functools import cached_property
from typing import TYPE_CHECKING

from halfweave.languages.language import Language

if TYPE_CHECKING:
    from halfweave.source.frontend import Frontend


class OpenCL(Language):
    name = "opencl"
    suffix = ".cl"
    relaxed_math_flags = {
        "mad": "-cl-mad-enable",
        "unsafe": "-cl-unsafe-math-optimizations",
        "fast": "-cl-fast-relaxed-math",
    }

    @cached_property
    def frontend(self) -> "Frontend":
        from .frontend import OpenCLFrontend

        return OpenCLFrontend()
