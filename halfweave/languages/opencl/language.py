"""OpenCL C as a `Language`."""

from functools import cached_property
from typing import TYPE_CHECKING

from halfweave.languages.capabilities import Capabilities
from halfweave.languages.language import ChecksumSettings, Language

if TYPE_CHECKING:
    from halfweave.languages.bounds import BoundsText
    from halfweave.languages.builds import RestoringText
    from halfweave.languages.prelude import Prelude
    from halfweave.source.frontend import Frontend


class OpenCL(Language):
    """The parent process needs only its names, so the parts that read and write text are loaded when first used."""

    name = "opencl"
    suffix = ".cl"
    kernel_pattern = r"\b(__kernel|kernel\s+void)\b"
    kernel_keyword = "__kernel"
    cheaper_forms = ("native", "half")
    relaxed_math_flags = {
        "mad": "-cl-mad-enable",
        "unsafe": "-cl-unsafe-math-optimizations",
        "fast": "-cl-fast-relaxed-math",
    }

    @cached_property
    def frontend(self) -> "Frontend":
        from .frontend import OpenCLFrontend

        return OpenCLFrontend()

    def prelude(self, capabilities: Capabilities, source: str, *, half_type: bool = False) -> "Prelude":
        from .prelude import OpenCLPrelude

        return OpenCLPrelude(capabilities, source, half_type=half_type)

    @cached_property
    def bounds_text(self) -> "BoundsText":
        from .bounds import OpenCLBoundsText

        return OpenCLBoundsText()

    @cached_property
    def restoring_text(self) -> "RestoringText":
        from .builds import OpenCLRestoringText

        return OpenCLRestoringText()

    def checksum_program(self, settings: ChecksumSettings) -> str:
        from .checksums import checksum_program

        return checksum_program(settings)
