"""What kernels and aspects have in common: a team, a name, and a new version whenever the content changes."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

from fastapi import HTTPException
from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Mapped, Session

from halfweave.core.errors import InputError, suggest

from .accounts.callers import Caller, missing
from .database import Identified, belonging_to
from .fields import Out, checked_name
from .teams.models import Rank


class Versioned(Identified):
    team_id: Mapped[str] = belonging_to("teams")
    name: Mapped[str]
    version: Mapped[int]

    @classmethod
    def store(cls, session: Session, team_id: str, name: str, **content: Any) -> Self:
        """The latest version of this name, made unless it has this content. Going back to an old one is a change."""
        versions = cls.listed(session, [team_id], name := checked_name(name))
        if versions and all(getattr(versions[-1], key) == value for key, value in content.items()):
            return versions[-1]
        fields = {"team_id": team_id, "name": name, "version": versions[-1].version + 1 if versions else 1, **content}
        session.add(new := cls(**fields))
        session.flush()
        return new

    @classmethod
    def listed(cls, session: Session, team_ids: Sequence[str], name: str | None = None) -> Sequence[Self]:
        query = select(cls).where(cls.team_id.in_(team_ids)).order_by(cls.name, cls.version)
        return session.scalars(query if name is None else query.where(cls.name == name)).all()

    @classmethod
    def named(cls, session: Session, team_id: str, reference: object, field: str) -> Self:
        """By its id, by NAME@VERSION, or by its name alone for the latest version."""
        stored = cls.listed(session, [team_id])
        for one in reversed(stored):
            if reference in (one.id, one.name, f"{one.name}@{one.version}"):
                return one
        hint = suggest(str(reference), (one.name for one in stored))
        raise InputError(f"no {field} '{reference}' is stored; {hint}", field)

    @classmethod
    def find(cls, session: Session, caller: Caller, id_: str, rank: Rank) -> Self:
        if (stored := session.get(cls, id_)) is None:
            raise missing(cls.__name__.lower())
        caller.need(rank, stored.team_id, cls.__name__.lower())
        return stored

    def delete(self, session: Session, uses: InstrumentedAttribute[Any]) -> None:
        """`uses` is the column in which campaigns name it."""
        if session.scalar(select(uses).where(uses == self.id).limit(1)):
            raise HTTPException(409, "campaigns use this version; delete them first")
        session.delete(self)


class VersionOut(Out):
    id: str
    team_id: str
    name: str
    version: int
    created_at: datetime
