"""What the engine needs of a language that kernels are written in: a `Frontend` to read it, a `Prelude` to write it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from .capabilities import Capabilities

if TYPE_CHECKING:
    from halfweave.source.frontend import Frontend

    from .bounds import BoundsText
    from .builds import RestoringText
    from .prelude import Prelude


class ChecksumSettings(NamedTuple):
    """What sets the checksum program of one matrix product apart from that of another."""

    kernel: str  # the name that the program's own kernel gets
    comment: str  # that the program starts with
    formats: tuple[str, str, str]  # of the two operands and the result
    real: str  # the format that the checks compute in
    constants: Mapping[str, int | float]


class Language(ABC):
    name: str
    suffix: str  # of its source files
    kernel_pattern: str  # a regular expression for what starts a kernel
    header_suffixes: tuple[str, ...] = ()  # that only its own headers have, which may hold kernels too
    kernel_keyword: str  # for messages
    relaxed_math_flags: Mapping[str, str]  # the compiler's flag for each level, the most careful first
    cheaper_forms: tuple[str, ...]  # that a call of a built-in can have

    @property
    @abstractmethod
    def frontend(self) -> "Frontend":
        """How it is parsed. Only a child process loads this."""

    @abstractmethod
    def prelude(self, capabilities: Capabilities, source: str, *, half_type: bool = False) -> "Prelude":
        """Return an empty prelude for this source text."""

    @property
    def bounds_text(self) -> "BoundsText | None":
        """The text that checks a kernel's accesses against its arrays' bounds. None if compiled code is checked."""
        return None

    @property
    def restoring_text(self) -> "RestoringText | None":
        """The text that resets a program's variables between passes, unless the host can reach those."""
        return None

    def checksum_program(self, settings: ChecksumSettings) -> str:
        """Return the program that checks a matrix product. Only the languages that `Checksums` lists have one."""
        raise NotImplementedError(f"{self.name} has no checksum program")
