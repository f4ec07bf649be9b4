"""Issue, find and revoke secrets."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException
from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from ..models.accounts import Token, TokenKind
from ..models.base import now
from ..schemas import after
from ..settings import Settings
from .schemas import NewToken, TokenOut

LOCAL_WORKER = "local"  # the id of its token
IS_VALID = Token.expires_at.is_(None) | (Token.expires_at > bindparam("now"))


def digest_of(secret: str) -> str:
    """A quick hash will do, since no one can guess 256 random bits."""
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def _new_secret() -> str:
    # The prefix keeps a command line from reading it as a flag.
    return f"hw_{secrets.token_urlsafe(32)}"


def issue(session: Session, kind: TokenKind, days: float | None, *, prefix: str = "", **fields: Any) -> NewToken:
    """`prefix` makes a link of the secret."""
    session.execute(delete(Token).where(Token.expires_at < now()))
    secret = _new_secret()
    session.add(token := Token(kind=kind, digest=digest_of(secret), expires_at=after(days), **fields))
    session.flush()
    return NewToken(**dict(TokenOut.model_validate(token)), secret=prefix + secret)


def find(session: Session, secret: str, kind: TokenKind) -> Token | None:
    return session.scalar(select(Token).filter_by(digest=digest_of(secret), kind=kind).where(IS_VALID), {"now": now()})


def listed(session: Session, kind: TokenKind, **fields: str) -> Sequence[TokenOut]:
    query = select(Token).filter_by(kind=kind, **fields).where(IS_VALID).order_by(Token.created_at)
    return list(map(TokenOut.model_validate, session.scalars(query, {"now": now()})))


def revoke(session: Session, kind: TokenKind, **fields: str) -> None:
    if (token := session.scalar(select(Token).filter_by(kind=kind, **fields))) is None:
        raise HTTPException(404, "there is nothing of this id to revoke")
    session.delete(token)


class OwnTokens:
    """Those that last as long as this server runs, and are stored nowhere."""

    def __init__(self, settings: Settings) -> None:
        self.sign_in, self.local_worker = _new_secret(), _new_secret()
        given: list[tuple[str | None, TokenKind, str]] = [
            (self.sign_in, "personal", "sign-in link"),
            (settings.admin_token, "personal", "HALFWEAVE_ADMIN_TOKEN"),
            (self.local_worker, "worker", LOCAL_WORKER),
            (settings.worker_token, "worker", "HALFWEAVE_WORKER_TOKEN"),
            (settings.metrics_token, "metrics", "HALFWEAVE_METRICS_TOKEN"),
        ]
        self._known = {digest_of(secret): (kind, name) for secret, kind, name in given if secret and secret.strip()}

    def find(self, secret: str) -> tuple[TokenKind, str] | None:
        """Its kind, and its name. The personal ones are the administrator's."""
        return self._known.get(digest_of(secret))
