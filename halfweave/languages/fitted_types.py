"""What a language supplies so that a site can be stored in a fitted format."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from halfweave.core.formats.fitted import Encoding, FittedFormat, Wide


class FittedSite(NamedTuple):
    identifier: str  # that the names of its type and its functions end in
    format: FittedFormat
    encoding: Encoding
    declared: Wide  # its type in the original

    @property
    def decodes_to(self) -> Wide:
        return self.format.decodes_to(self.encoding)


class FittedTypes(ABC):
    """Asking for a type adds its definition to the prelude that this came from.

    A site's "stored number" is the integer or the half that its format's `stored_as` names.
    """

    @abstractmethod
    def type(self, site: FittedSite, lanes: int = 1) -> str:
        """Return the type that the site's values are stored in."""

    @abstractmethod
    def stored_number(self, site: FittedSite, value: str) -> str:
        """Return the stored number in a variable of the site's type."""

    @abstractmethod
    def from_stored_number(self, site: FittedSite, number: str, lanes: int) -> str:
        """Return a value of the site's type. An integer may still be wider than the stored one."""

    @abstractmethod
    def constant(self, site: FittedSite, code: str) -> str:
        """Return a constant of the site's type, from a literal of its stored integer or of a half's bits."""

    def read(self, site: FittedSite, lanes: int) -> tuple[str, str]:
        """Return the text before and after a place of the site's type that reads it as its stored numbers.

        A volatile place needs that, and a struct's fields need it to be merged into one wide load.
        """
        return "", ""

    def hinted_access(self, site: FittedSite, builtin: str, *, stores: bool) -> str:
        """Return the function that takes the place of a built-in that loads or stores one value."""
        return builtin
