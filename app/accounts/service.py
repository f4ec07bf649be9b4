"""Make and change accounts."""

import re
import unicodedata

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError

from ..teams.models import Membership, Team
from . import tokens
from .models import ADMINISTRATOR, Token, User

RESET_DAYS = 3


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def user_named(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.name == plain_name(name)))


def add_user(session: Session, name: str, password_hash: str | None = None, *, is_administrator: bool = False) -> User:
    name = plain_name(name)
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise InputError("a user's name is one word or an email address, of up to 100 characters", "name")
    if user_named(session, name):
        raise InputError(f"there is a user '{name}' already", "name")
    session.add(user := User(name=name, password_hash=password_hash, is_administrator=is_administrator))
    session.flush()
    return user


def ensure_administrator(session: Session) -> None:
    """The account of the sign-in link and of HALFWEAVE_ADMIN_TOKEN, with a team of its own."""
    if session.get(User, ADMINISTRATOR) is None:
        team = Team(name=ADMINISTRATOR)
        session.add_all([User(id=ADMINISTRATOR, name=ADMINISTRATOR, is_administrator=True), team])
        session.flush()
        session.add(Membership(team_id=team.id, user_id=ADMINISTRATOR, role="owner"))


def set_password(session: Session, user: User, password_hash: str | None, *, keeping: str = "") -> None:
    """Signs out everywhere, but in the session of the id `keeping`."""
    user.password_hash = password_hash
    ended = (Token.user_id == user.id, Token.kind.in_(("session", "reset")), Token.id != keeping)
    session.execute(delete(Token).where(*ended))


def reset_link(session: Session, user: User, address: str) -> str:
    """The old password stops working at once."""
    set_password(session, user, None)
    user.is_disabled = False
    return tokens.issue(session, "reset", RESET_DAYS, prefix=f"{address}/reset?token=", user_id=user.id).secret


def disable(session: Session, user: User) -> None:
    """Its campaigns and comments stay. Its sessions, tokens, invitations and links do not."""
    user.is_disabled = True
    session.execute(delete(Token).where(Token.user_id == user.id))
