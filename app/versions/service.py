"""Store, find and delete versions. `model` is the table: Kernel or Aspect."""

from collections.abc import Sequence
from typing import Any, TypeVar

from fastapi import HTTPException
from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Session

from halfweave.core.errors import InputError, suggest

from ..auth.callers import Caller, not_found
from ..models.teams import Rank
from ..models.versions import Versioned
from ..schemas import checked_name

V = TypeVar("V", bound=Versioned)


def store_version(session: Session, model: type[V], team_id: str, name: str, **content: Any) -> V:
    """Gives the name's latest version, which is new unless it had this content. Going back to an old one is new too."""
    name = checked_name(name)
    versions = list_versions(session, model, [team_id], name)
    if versions and all(getattr(versions[-1], key) == value for key, value in content.items()):
        return versions[-1]
    number = versions[-1].version + 1 if versions else 1
    columns = {"team_id": team_id, "name": name, "version": number, **content}
    stored = model(**columns)
    session.add(stored)
    session.flush()
    return stored


def list_versions(session: Session, model: type[V], team_ids: Sequence[str], name: str | None = None) -> Sequence[V]:
    query = select(model).where(model.team_id.in_(team_ids)).order_by(model.name, model.version)
    if name is not None:
        query = query.where(model.name == name)
    return session.scalars(query).all()


def version_named(session: Session, model: type[V], team_id: str, reference: object) -> V:
    """`reference` is an id, NAME@VERSION, or a name alone for its latest version."""
    versions = list_versions(session, model, [team_id])
    for stored in reversed(versions):
        if reference in (stored.id, stored.name, f"{stored.name}@{stored.version}"):
            return stored
    noun = model.__name__.lower()
    hint = suggest(str(reference), (stored.name for stored in versions))
    raise InputError(f"no {noun} '{reference}' is stored; {hint}", noun)


def find_version(session: Session, model: type[V], caller: Caller, id_: str, rank: Rank) -> V:
    noun = model.__name__.lower()
    stored = session.get(model, id_)
    if stored is None:
        raise not_found(noun)
    caller.require(rank, stored.team_id, noun)
    return stored


def delete_version(session: Session, stored: Versioned, uses: InstrumentedAttribute[Any]) -> None:
    """`uses` is the column in which campaigns name it."""
    if session.scalar(select(uses).where(uses == stored.id).limit(1)):
        raise HTTPException(409, "campaigns use this version; delete them first")
    session.delete(stored)
