"""Whom a request comes from, and what they may do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from ..teams.models import RANKS, Membership, Rank, Role
from . import tokens
from .models import ADMINISTRATOR, TokenKind, User


@dataclass(frozen=True)
class Caller:
    kind: TokenKind
    token_id: str
    user_id: str | None = None
    name: str = ""
    is_administrator: bool = False
    roles: Mapping[str, Role] = field(default_factory=dict)  # by team, in the order of joining
    campaign_id: str | None = None  # that a link shows

    def rank_in(self, team_id: str, campaign_id: str | None = None) -> Rank | None:
        return "guest" if campaign_id and campaign_id == self.campaign_id else self.roles.get(team_id)

    def is_at_least(self, rank: Rank, team_id: str, campaign_id: str | None = None) -> bool:
        own = self.rank_in(team_id, campaign_id)
        return own is not None and RANKS.index(own) >= RANKS.index(rank)

    def need(self, rank: Rank, team_id: str, what: str, campaign_id: str | None = None) -> None:
        """What belongs to another team looks like what does not exist."""
        if (own := self.rank_in(team_id, campaign_id)) is None:
            raise missing(what)
        if not self.is_at_least(rank, team_id, campaign_id):
            raise HTTPException(403, f"this takes a team's {rank}, and you are its {own}")

    def need_own(self, team_id: str, maker_id: str | None, what: str) -> None:
        """Members may remove what they made, and owners anything."""
        self.need("member", team_id, what)
        if maker_id != self.user_id and not self.is_at_least("owner", team_id):
            raise HTTPException(403, f"only an owner of the team may remove someone else's {what}")

    def need_administrator(self) -> None:
        if not self.is_administrator:
            raise HTTPException(403, "this takes an administrator")


def missing(what: str) -> HTTPException:
    return HTTPException(404, f"there is no {what} of this id")


_PERSON = (
    select(User.name, User.is_administrator, Membership.team_id, Membership.role)
    .outerjoin(Membership)
    .where(User.id == bindparam("id"), ~User.is_disabled)
    .order_by(Membership.created_at)
)


def person(session: Session, user_id: str, kind: TokenKind = "personal", token_id: str = "") -> Caller | None:
    rows = session.connection().execute(_PERSON, {"id": user_id}).all()
    if not rows:
        return None
    roles = {row.team_id: row.role for row in rows if row.team_id}
    return Caller(kind, token_id, user_id, rows[0].name, rows[0].is_administrator, roles)


def identify(session: Session, own: tokens.OwnTokens, secret: str, *kinds: TokenKind) -> Caller | None:
    if (found := own.find(secret)) and found[0] in kinds:
        return person(session, ADMINISTRATOR, *found) if found[0] == "personal" else Caller(*found)
    if (token := tokens.find(session, secret, *kinds)) is None:
        return None
    if token.kind in ("session", "personal") and token.user_id:
        return person(session, token.user_id, token.kind, token.id)
    return Caller(token.kind, token.id, campaign_id=token.campaign_id)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


WithCaller = Annotated[Caller, Depends(_caller)]
