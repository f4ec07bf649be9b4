"""The variant that a team has marked as the one to ship."""

from typing import Annotated

from pydantic import Field

from halfweave.core.frozen import Frozen


class TeamChoice(Frozen):
    variant: str  # its id
    by: str
    budget: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None  # if it was chosen under one
