"""Whom a request comes from, and what they may do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from ..models.accounts import ADMINISTRATOR, Token, TokenKind, User
from ..models.base import now
from ..models.teams import RANKS, Membership, Rank, Role
from . import tokens

NO_MEMBER = "you need to be a member or an owner of a team to do this"


@dataclass(frozen=True)
class Caller:
    kind: TokenKind
    token_id: str
    user_id: str | None = None
    name: str = ""
    is_administrator: bool = False
    roles: Mapping[str, Role] = field(default_factory=dict)  # by team, in the order of joining
    campaign_id: str | None = None  # that a link shows
    picked_team_id: str | None = None  # that they have made their default

    @property
    def default_team_id(self) -> str | None:
        """The team that gets uploads which name none: the one they picked, or else the first they joined to work in."""
        writable = [team_id for team_id in self.roles if self.is_at_least("member", team_id)]
        return self.picked_team_id if self.picked_team_id in writable else next(iter(writable), None)

    def rank_in(self, team_id: str, campaign_id: str | None = None) -> Rank | None:
        if campaign_id and campaign_id == self.campaign_id:
            return "guest"
        return self.roles.get(team_id)

    def is_at_least(self, rank: Rank, team_id: str, campaign_id: str | None = None) -> bool:
        held = self.rank_in(team_id, campaign_id)
        return held is not None and RANKS.index(held) >= RANKS.index(rank)

    def require(self, rank: Rank, team_id: str, what: str, campaign_id: str | None = None) -> None:
        """What belongs to another team looks like what does not exist."""
        if (held := self.rank_in(team_id, campaign_id)) is None:
            raise not_found(what)
        if not self.is_at_least(rank, team_id, campaign_id):
            raise HTTPException(403, f"this needs the role {rank} in the team, and yours is {held}")

    def may_remove(self, team_id: str, maker_id: str | None) -> bool:
        """Members may remove what they made, and owners anything."""
        return self.is_at_least("member" if maker_id == self.user_id else "owner", team_id)

    def require_own(self, team_id: str, maker_id: str | None, what: str) -> None:
        self.require("member", team_id, what)
        if not self.may_remove(team_id, maker_id):
            raise HTTPException(403, f"only an owner of the team may remove someone else's {what}")

    def require_administrator(self) -> None:
        if not self.is_administrator:
            raise HTTPException(403, "only an administrator may do this")


def not_found(what: str) -> HTTPException:
    return HTTPException(404, f"there is no {what} with this id")


_MEMBERSHIP = (Membership.team_id, Membership.role, Membership.is_default)
_PERSON = (User.id.label("user_id"), User.name, User.is_administrator, *_MEMBERSHIP)
# In one statement, since every request starts with it.
_HOLDER = (
    select(Token.id, Token.kind, Token.campaign_id, *_PERSON)
    .outerjoin_from(Token, User, (User.id == Token.user_id) & ~User.is_disabled)
    .outerjoin(Membership, Membership.user_id == User.id)
    .where(Token.digest == bindparam("digest"), tokens.IS_VALID)
    .order_by(Membership.created_at)
)
_ADMINISTRATOR = (
    select(*_PERSON)
    .outerjoin_from(User, Membership)
    .where(User.id == ADMINISTRATOR, ~User.is_disabled)
    .order_by(Membership.created_at)
)


def _person(rows: Sequence[Row[*tuple[Any, ...]]], kind: TokenKind, token_id: str) -> Caller | None:
    if not rows or rows[0].user_id is None:
        return None
    roles = {row.team_id: row.role for row in rows if row.team_id}
    picked = next((row.team_id for row in rows if row.is_default), None)
    return Caller(kind, token_id, rows[0].user_id, rows[0].name, rows[0].is_administrator, roles, picked_team_id=picked)


def administrator(session: Session) -> Caller | None:
    """The caller whom the server's own tokens stand for, unless that account is disabled."""
    return _person(session.connection().execute(_ADMINISTRATOR).all(), "personal", "")


def identify(session: Session, server_tokens: tokens.ServerTokens, secret: str, *kinds: TokenKind) -> Caller | None:
    """The caller who holds this secret, if it is a valid token of one of these kinds."""
    known = server_tokens.find(secret)
    if known and known.kind in kinds:
        return administrator(session) if known.kind == "personal" else Caller(known.kind, known.name)
    rows = session.connection().execute(_HOLDER, {"digest": tokens.digest_of(secret), "now": now()}).all()
    if not rows or rows[0].kind not in kinds:
        return None
    token = rows[0]
    if token.kind in ("session", "personal"):
        return _person(rows, token.kind, token.id)
    return Caller(token.kind, token.id, campaign_id=token.campaign_id)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


WithCaller = Annotated[Caller, Depends(_caller)]
