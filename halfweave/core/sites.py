"""The places in a kernel that can get another format."""

from .formats import FLOAT, width
from .frozen import Frozen


class Mark(Frozen):
    """Where a member of a site is declared."""

    file: str
    line: int
    word: str = ""  # empty for literals
    nth: int = 0  # of the times that this word is on the line


class Site(Frozen):
    name: str
    declared: str
    choices: tuple[str, ...]
    pinned: str | None = None
    members: tuple[str, ...] = ()
    buffers: tuple[str, ...] = ()
    place: str = ""
    literals: bool = False
    marks: tuple[Mark, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.buffers, *self.members)

    def nearest_to(self, format_: str) -> str:
        """Literals are double or float; anything narrower is up to the operation that they are in."""
        return FLOAT if self.literals and width(format_) < width(FLOAT) else format_


class PrivateSum(Frozen):
    """A sum into global memory that a variant may keep in a variable. Its format is one of the `parameters`."""

    name: str
    site: str
    choices: tuple[str, ...]
    place: str
