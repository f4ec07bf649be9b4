"""What kernels and aspects have in common: a name, and a new version whenever the content changes."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session

from halfweave.errors import InputError, suggest

from .database import Identified

MAX_NAME = 200


class Versioned(Identified):
    name: Mapped[str]
    version: Mapped[int]

    @classmethod
    def store(cls, session: Session, name: str, **content: Any) -> Self:
        """The version of this name that has this content, made if there is none."""
        if not name or len(name) > MAX_NAME or not name.isprintable():
            raise InputError(f"a name has 1 to {MAX_NAME} printable characters", "name")
        versions = cls.listed(session, name)
        for stored in versions:
            if all(getattr(stored, key) == value for key, value in content.items()):
                return stored
        fields = {"name": name, "version": len(versions) + 1, **content}
        session.add(new := cls(**fields))
        session.flush()
        return new

    @classmethod
    def listed(cls, session: Session, name: str | None = None) -> Sequence[Self]:
        query = select(cls).order_by(cls.name, cls.version)
        return session.scalars(query if name is None else query.where(cls.name == name)).all()

    @classmethod
    def named(cls, session: Session, reference: object, field: str) -> Self:
        """By its id, by NAME@VERSION, or by its name alone for the latest version."""
        stored = cls.listed(session)
        for one in reversed(stored):
            if reference in (one.id, one.name, f"{one.name}@{one.version}"):
                return one
        hint = suggest(str(reference), (one.name for one in stored))
        raise InputError(f"no {field} '{reference}' is stored; {hint}", field)


class VersionOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    version: int
    created_at: datetime
