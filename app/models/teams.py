"""The tables of teams and of their members, and the roles that those can have."""

from datetime import datetime
from typing import Literal

from sqlalchemy import false
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, Identified, SafeText, belonging_to, now

Role = Literal["viewer", "member", "owner"]
Rank = Literal["guest"] | Role  # a guest has a link to one campaign
RANKS: tuple[Rank, ...] = ("guest", "viewer", "member", "owner")


class Team(Identified, Base):
    __tablename__ = "teams"

    name: Mapped[str] = mapped_column(unique=True)
    turn_at: Mapped[datetime] = mapped_column(default=now)  # the team that has waited longest is next


class Membership(Base):
    __tablename__ = "memberships"

    team_id: Mapped[str] = belonging_to("teams", primary_key=True)
    user_id: Mapped[str] = belonging_to("users", primary_key=True, index=True)
    role: Mapped[Role] = mapped_column(SafeText)
    # The user has picked this team for the uploads that name none.
    is_default: Mapped[bool] = mapped_column(default=False, server_default=false())
    created_at: Mapped[datetime] = mapped_column(default=now)
