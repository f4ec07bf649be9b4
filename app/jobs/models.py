from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from ..database import Base, Identified


class Job(Identified, Base):
    """A row lasts as long as its lease."""

    __tablename__ = "jobs"

    campaign_id: Mapped[str] = mapped_column(ForeignKey("campaigns.id"), unique=True)
    worker: Mapped[str]
    expires_at: Mapped[datetime]
