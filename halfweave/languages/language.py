"""What the engine needs of a language that kernels are written in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halfweave.source.frontend import Frontend


class Language(ABC):
    name: str
    suffix: str  # of its source files
    relaxed_math_flags: Mapping[str, str]  # the compiler's flag for each level, the most careful first

    @property
    @abstractmethod
    def frontend(self) -> "Frontend":
        """How it is parsed. Only a child process loads this."""
