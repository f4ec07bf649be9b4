"""The tables of users and of their tokens."""

from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, Identified, SafeText, belonging_to
from .teams import Role

ADMINISTRATOR = "admin"  # the id and the name of the account that every installation has

TokenKind = Literal["session", "personal", "reset", "invitation", "link", "worker", "metrics"]


class User(Identified, Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    is_administrator: Mapped[bool] = mapped_column(default=False)
    is_disabled: Mapped[bool] = mapped_column(default=False)


class Token(Identified, Base):
    """Any secret that the server hands out. Only its hash is kept."""

    __tablename__ = "tokens"

    kind: Mapped[TokenKind] = mapped_column(SafeText)
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")
    expires_at: Mapped[datetime | None]
    user_id: Mapped[str | None] = belonging_to("users", index=True)  # whose it is, or who made the invitation or link
    team_id: Mapped[str | None] = belonging_to("teams")  # of an invitation or a link
    role: Mapped[Role | None] = mapped_column(SafeText)  # that an invitation gives
    campaign_id: Mapped[str | None] = belonging_to("campaigns", index=True)  # that a link shows
