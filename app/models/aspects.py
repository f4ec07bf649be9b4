"""The table of stored aspects."""

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped

from .base import Base
from .versions import Versioned


class Aspect(Versioned, Base):
    __tablename__ = "aspects"
    __table_args__ = (UniqueConstraint("team_id", "name", "version"),)

    text: Mapped[str]
