"""The interface of a transformation: a change to a kernel beyond its sites' formats.

The parent process loads every transformation to name, check and describe variants. So a transformation imports its
analysis and its edits inside the methods that need them, which only a child process calls.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from halfweave.core.variants import Variant

from .parameters import Offer, ParameterType, TunableParameter

if TYPE_CHECKING:
    from .kernels import ParsedKernels
    from .weaving import Weaving
    from .woven_variant import WovenVariant


class Transformation(ABC):
    name: str  # also the key of its share in a variant's `speedup_from`
    title: str  # for reports
    parameter_types: tuple[ParameterType[Any], ...]
    languages: tuple[str, ...] = ("opencl", "cuda")
    is_timed_apart = True  # a confirmed variant is also timed without it, which gives its share of the speedup

    @abstractmethod
    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """List each place where it could be applied. The space gives them their choices."""

    # Weaving calls these three for each source file, if the variant has any of the transformation's parameters.

    def prepare(self, weaving: "Weaving") -> None:  # noqa: B027 (optional)
        """Say how expressions are to be rewritten, before they are."""

    def apply(self, weaving: "Weaving") -> None:  # noqa: B027 (optional)
        """Add edits to the statements, or build flags."""

    def finish(self, weaving: "Weaving") -> None:  # noqa: B027 (optional)
        """Work on the text that all other transformations have made."""

    def host_changes(self, variant: Variant, woven: "WovenVariant") -> list[str]:
        """Return sentences for CHANGES.md. The export itself writes those on arguments, launch sizes and flags."""
        return []

    def added_files(self, parameters: tuple[TunableParameter, ...]) -> list[str]:
        """Name the programs that a variant of a space with these parameters may have beside the author's."""
        return []
