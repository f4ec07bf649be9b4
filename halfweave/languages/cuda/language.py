"""CUDA C++ as a `Language`."""

from functools import cached_property
from typing import TYPE_CHECKING

from halfweave.languages.capabilities import Capabilities
from halfweave.languages.language import Language

if TYPE_CHECKING:
    from halfweave.languages.prelude import Prelude
    from halfweave.source.frontend import Frontend


class Cuda(Language):
    """The parent process needs only its names, so the parts that read and write text are loaded when first used."""

    name = "cuda"
    suffix = ".cu"
    kernel_pattern = r"\b__global__\b"
    header_suffixes = (".cuh",)
    kernel_keyword = "__global__"
    cheaper_forms = ("native",)  # the intrinsics, such as `__expf`
    relaxed_math_flags = {"fast": "--use_fast_math"}

    @cached_property
    def frontend(self) -> "Frontend":
        from .frontend import CudaFrontend

        return CudaFrontend()

    def prelude(self, capabilities: Capabilities, source: str, *, half_type: bool = False) -> "Prelude":
        from .prelude import CudaPrelude

        return CudaPrelude(capabilities, source, half_type=True)
