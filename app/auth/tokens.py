"""Issue, find and revoke secrets."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from fastapi import HTTPException
from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from ..models.accounts import Token, TokenKind
from ..models.base import now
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
    expires_at = None if days is None else now() + timedelta(days=days)
    token = Token(kind=kind, digest=digest_of(secret), expires_at=expires_at, **fields)
    session.add(token)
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


class ServerToken(NamedTuple):
    kind: TokenKind  # a personal one is the administrator's
    name: str


class ServerTokens:
    """The tokens that last as long as this server runs, and are stored nowhere."""

    def __init__(self, settings: Settings) -> None:
        self.sign_in = _new_secret()
        self.local_worker = _new_secret()
        given = [
            (self.sign_in, ServerToken("personal", "sign-in link")),
            (settings.admin_token, ServerToken("personal", "HALFWEAVE_ADMIN_TOKEN")),
            (self.local_worker, ServerToken("worker", LOCAL_WORKER)),
            (settings.worker_token, ServerToken("worker", "HALFWEAVE_WORKER_TOKEN")),
            (settings.metrics_token, ServerToken("metrics", "HALFWEAVE_METRICS_TOKEN")),
        ]
        self._by_digest = {digest_of(secret): token for secret, token in given if secret and secret.strip()}

    def find(self, secret: str) -> ServerToken | None:
        return self._by_digest.get(digest_of(secret))
