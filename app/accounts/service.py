"""Make and change accounts."""

import re

from sqlalchemy import delete
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError

from ..auth import tokens
from ..auth.names import normalized_name, user_named
from ..models.accounts import Token, User

RESET_DAYS = 3


def add_user(session: Session, name: str, password_hash: str | None = None, *, is_administrator: bool = False) -> User:
    name = normalized_name(name)
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise InputError("a user's name is one word or an email address, of up to 100 characters", "name")
    if user_named(session, name):
        raise InputError(f"there is a user '{name}' already", "name")
    user = User(name=name, password_hash=password_hash, is_administrator=is_administrator)
    session.add(user)
    session.flush()
    return user


def set_password(session: Session, user: User, password_hash: str | None, *, keeping: str = "") -> None:
    """Signs out everywhere, but in the session of the id `keeping`."""
    user.password_hash = password_hash
    ended = delete(Token).where(Token.user_id == user.id, Token.kind.in_(("session", "reset")), Token.id != keeping)
    session.execute(ended)


def reset_link(session: Session, user: User, address: str) -> str:
    """The old password stops working at once."""
    set_password(session, user, None)
    user.is_disabled = False
    return tokens.issue(session, "reset", RESET_DAYS, prefix=f"{address}/reset?token=", user_id=user.id).secret


def disable(session: Session, user: User) -> None:
    """Its campaigns and comments stay. Its sessions, tokens, invitations and links do not."""
    user.is_disabled = True
    session.execute(delete(Token).where(Token.user_id == user.id))
