"""The reading half of a language: all that parsing and the analyses need to know about it.

The tree, the analyses and the transformations' safety checks are the same for every language. Each language
implements `Frontend` in its own package under `languages/`, and a parsed `Program` carries it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from .builtins import Builtin


class Frontend(ABC):
    """Instances are used as keys of caches, so two that read alike should be equal."""

    name: str  # of the language, as messages have it
    platform: str  # what defines its macros and flags, as messages have it
    suffix: str  # of its files
    vector_lanes: tuple[int, ...]  # that its types can have, in rising order from 1
    global_id: str  # the built-in that gives the work-item's position in the whole launch
    global_size: str
    group_id: str
    local_id: str  # gives the work-item's position in its group
    local_size: str
    integer_multiply: str  # the built-in for a * b on small integers
    integer_multiply_add: str  # and that for a * b + c
    local_keyword: str  # declares memory that a work-group shares
    reserved_prefixes: tuple[str, ...]  # of the macros that a compiler or a device may define
    is_cxx = False  # it has templates, overloads and references, and its sources have host code too
    pads_three_lanes = True  # a vector of three takes the room of four

    # Setting Clang up

    @abstractmethod
    def clang_arguments(self) -> Sequence[str]:
        """Return the arguments that make Clang read this language."""

    @abstractmethod
    def clang_flags(self, words: Sequence[str]) -> Sequence[str]:
        """Return those of a campaign's flags that Clang has to know of."""

    @abstractmethod
    def for_error(self, message: str) -> "Frontend | None":
        """Return a set-up for one vendor's compiler, if this error of Clang's shows that the text is written for it."""

    @abstractmethod
    def forced_headers(self) -> Mapping[str, str]:
        """Return the texts that are included before every source, by file name."""

    def own_headers(self) -> Mapping[str, str]:
        """Return the texts that stand in for the host's headers, by their names in an #include."""
        return {}

    def system_folders(self) -> Sequence[Path]:
        """Return the folders with the headers that come with the language."""
        return ()

    def is_copy_of_own_headers(self, folder: Path) -> bool:
        """Whether a folder of -I is a toolkit's, whose headers would take the place of those that are compiled with."""
        return False

    def may_differ_by_device(self, macro: str) -> bool:
        """Whether the device's compiler has to be asked for a macro that a source tests."""
        return True

    def is_needed(self, header: str, names: Set[str]) -> bool:
        """Whether device code with these names in it may need one of the language's headers. Some are very slow."""
        return True

    @abstractmethod
    def headers_for_tree(self, text: str) -> Mapping[str, str]:
        """Return further headers that give a better tree for this text, but may make Clang refuse valid code."""

    @abstractmethod
    def is_harmless_error(self, message: str) -> bool:
        """Whether an error of Clang's comes from those further headers, so that a driver would not report it."""

    @abstractmethod
    def is_flag(self, word: str) -> bool:
        """Whether a campaign may give this build option, beside -D and -I."""

    @abstractmethod
    def flag_hint(self, word: str) -> str:
        """Return advice for someone who gave this unknown option."""

    @abstractmethod
    def other_language(self, file: str, text: str) -> str | None:
        """Name the language that a text with errors seems to be in, unless it may be this one."""

    # Reading Clang's tree

    def is_kernel(self, function_type: str) -> bool:
        """Whether a function of C is a kernel, given its type as Clang prints it."""
        return False

    def is_overloadable(self, mangled_name: str) -> bool:
        """Whether the types of a call's arguments take part in choosing this function of C."""
        return False

    def address_space(self, number: int) -> str:
        """Return "private", "global", "local", "constant" or "generic" for Clang's number of an address space."""
        return "private"

    def number_type(self, struct: str) -> tuple[str, int] | None:
        """Return the element type and the lanes of a struct of the language's that is a number or a vector."""
        return None

    def fitted_struct(self, struct: str) -> str | None:
        """Return the type of the number inside a struct that weaving has added for a fitted format."""
        return None

    @abstractmethod
    def pointee_qualifiers(self, space: str, *, volatile: bool) -> str:
        """Return what a pointer into this memory has to say before the name of its element type."""

    @abstractmethod
    def type_name(self, base: str, lanes: int) -> str:
        """Return the name of a scalar or a vector type."""

    @abstractmethod
    def swizzle_lanes(self, member: str, lanes: int) -> list[int] | None:
        """Return the components that `.member` takes from a vector, or None if that is no swizzle."""

    @abstractmethod
    def builtin(self, name: str) -> Builtin:
        """Describe a built-in function. A name that is not known gets the kind OTHER."""

    def position_text(self, query: str) -> str:
        """Return how a kernel asks for a position or a size in dimension 0, for messages."""
        return f"{query}(0)"

    # Reading pragmas, which are given as their tokens after `#pragma`

    @abstractmethod
    def disabled_extension(self, pragma: Sequence[str]) -> str | None:
        """Return the extension that a pragma turns off, if it does."""

    @abstractmethod
    def is_loop_hint(self, pragma: Sequence[str]) -> bool:
        """Whether a pragma concerns only the loop after it."""

    @abstractmethod
    def is_setting(self, pragma: Sequence[str]) -> bool:
        """Whether it is one of the language's own pragmas, which do no harm if they are repeated."""

    @abstractmethod
    def affects_arithmetic(self, pragma: Sequence[str]) -> bool:
        """Whether leaving a pragma out could change what the code computes."""
