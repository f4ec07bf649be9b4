"""The variant that a team has marked as the one to ship."""

from halfweave.core.frozen import Frozen


class TeamChoice(Frozen):
    variant: str  # its id
    by: str
    budget: float | None = None  # that it was chosen under, unless that is the campaign's own
