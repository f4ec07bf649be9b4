"""What a language supplies so that work-items can be merged: vectors with an operator for all that scalars have.

A comparison of two vectors gives a mask, which has all bits set in the lanes where it holds.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable


class LanesText(ABC):
    """Asking for a name adds its definition to the prelude that this came from."""

    position_type: str  # of a work-item's ids

    @abstractmethod
    def type(self, base: str, lanes: int) -> str: ...

    @abstractmethod
    def vector(self, type_: str, components: Iterable[str]) -> str:
        """Return a vector of a type that is spelled already. A single component fills all lanes."""

    @abstractmethod
    def lane(self, vector: str, number: int) -> str: ...

    @abstractmethod
    def conversion(self, source: str, target: str, lanes: int) -> str:
        """Return the function that converts each lane from one of the language's own types to another."""

    @abstractmethod
    def select(self, mask: str, chosen: str, other: str) -> str:
        """Return the expression that takes each lane from one of two vectors."""

    @abstractmethod
    def in_all(self, mask: str) -> str: ...

    @abstractmethod
    def in_any(self, mask: str) -> str: ...

    @abstractmethod
    def builtin(self, name: str, lanes: int) -> str | None:
        """Return the function that does in each lane what this built-in does to a scalar, if there is one."""

    def wide_conversion(self, function: str, lanes: int) -> str | None:
        """Return the vector form of a function that `Prelude.conversion` gave, if the language has one of its own."""
        return None

    @abstractmethod
    def load(self, element: str, base: str, lanes: int, space: str) -> str:
        """Return the vector in memory that starts at this element, which need not be aligned."""

    @abstractmethod
    def store(self, element: str, base: str, lanes: int, space: str, value: str) -> str:
        """Return the store of a vector to memory from this element on, which need not be aligned."""

    def streaming_store(self, base: str, lanes: int) -> str | None:
        """Return a function of an address, a vector and the launch's size, whose store may bypass the caches."""
        return None

    def hint(self, lanes: int) -> str:
        """Return what goes before a kernel's name to tell the compiler that it has vectors already."""
        return ""
