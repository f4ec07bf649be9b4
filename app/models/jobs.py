"""The table of jobs: the leases that workers hold on campaigns."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, Identified, belonging_to


class Job(Identified, Base):
    """A row lasts as long as its lease."""

    __tablename__ = "jobs"

    campaign_id: Mapped[str] = belonging_to("campaigns", index=True)
    token_id: Mapped[str]  # only its holder may speak for the job
    worker_id: Mapped[str] = mapped_column(unique=True)
    worker: Mapped[str]  # the worker's name
    reserved: Mapped[list[str]] = mapped_column(default=list)  # the ids of variants that no other job may measure
    last_report: Mapped[int] = mapped_column(default=0)  # the number of the latest report
    expires_at: Mapped[datetime]
