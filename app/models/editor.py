"""The table of files that were dropped on the editor."""

from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, belonging_to, now


class Attachment(Base):
    """A file that someone has dropped on the page, so that it need not come again with each edit."""

    __tablename__ = "attachments"

    user_id: Mapped[str] = belonging_to("users", primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[datetime] = mapped_column(default=now)
