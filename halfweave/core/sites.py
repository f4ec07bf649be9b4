"""The places in a kernel that can get another format."""

from .formats import FITTED_FORMATS, FLOAT, width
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
    not_fitted: tuple[tuple[str, str], ...] = ()  # the fitted formats that a buffer's site cannot have, and why
    can_be_fitted: bool = False  # it is a buffer's, or a field of one, and is declared in float or double
    also_tried: tuple[str, ...] = ()  # beside its choices: the fitted formats that `auto` tries where half does badly

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.buffers, *self.members)

    def why_not(self, format_: str) -> str | None:
        """Why a free site cannot have this format, if it cannot."""
        if format_ in FITTED_FORMATS and not self.can_be_fitted:
            return f"{format_} is only for a campaign's buffers of float or double, and for their structs' fields"
        return dict(self.not_fitted).get(format_)

    def nearest_to(self, format_: str) -> str:
        """Literals are double or float; anything narrower is up to the operation that they are in."""
        return FLOAT if self.literals and width(format_) < width(FLOAT) else format_


class PrivateSum(Frozen):
    """A sum into global memory that a variant may keep in a variable. Its format is one of the `parameters`."""

    name: str
    site: str
    choices: tuple[str, ...]
    place: str
