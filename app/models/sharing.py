"""The table of comments."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, Identified, SafeText, belonging_to


class Comment(Identified, Base):
    __tablename__ = "comments"

    campaign_id: Mapped[str] = belonging_to("campaigns", index=True)
    variant: Mapped[str | None]  # its id, unless the comment is on the whole campaign
    user_id: Mapped[str] = mapped_column(SafeText, ForeignKey("users.id"))
    text: Mapped[str]
