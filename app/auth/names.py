"""Find users by name, whatever its case and its Unicode form."""

import unicodedata

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..models.accounts import User


def normalized_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def user_named(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.name == normalized_name(name)))
