"""The columns that stored kernels and aspects share."""

from sqlalchemy.orm import Mapped

from .base import Identified, belonging_to


class Versioned(Identified):
    team_id: Mapped[str] = belonging_to("teams")
    name: Mapped[str]
    version: Mapped[int]
