"""The table of stored kernels."""

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped

from .base import Base, Json
from .versions import Versioned


class Kernel(Versioned, Base):
    __tablename__ = "kernels"
    __table_args__ = (UniqueConstraint("team_id", "name", "version"),)

    sources: Mapped[list[str]]
    options: Mapped[list[str]]
    files: Mapped[Json]  # content hashes of the sources and their headers, by name
