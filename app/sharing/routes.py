from collections.abc import Sequence
from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field, StringConstraints
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from halfweave.report.standing import why_not
from halfweave.results.measurement import Measurement
from halfweave.results.rule import Rule

from ..accounts import tokens
from ..accounts.callers import WithCaller, missing
from ..accounts.models import User
from ..accounts.tokens import NewToken, TokenOut
from ..campaigns.service import CampaignOut, describe, find_campaign, find_variant
from ..context import WithContext
from ..fields import Days, In, Out, checked_name
from ..problems import API
from .models import Comment

router = APIRouter(prefix="/campaigns/{campaign}", tags=["sharing"])

MAX_COMMENT = 10_000


class LinkIn(In):
    name: str | None = Field(None, description="Whom it is for, as a note to the team.")
    days: Days | None = Field(None, description="Until it expires. The default is never.")


class CommentIn(In):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_COMMENT)]
    variant: str | None = Field(None, description="Its id. Without one, the comment is on the whole campaign.")


class CommentOut(Out):
    id: str
    author: str
    variant: str | None
    text: str
    created_at: datetime


class ChoiceIn(In):
    variant: str
    budget: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="That it has to be within. The default is the campaign's own."
    )


def comments_of(session: Session, limit: int = 1, offset: int = 0, **fields: str) -> list[CommentOut]:
    query = select(Comment.id, Comment.variant, Comment.text, Comment.created_at).filter_by(**fields)
    query = query.add_columns(User.name.label("author")).join(User).order_by(Comment.created_at, Comment.id)
    return list(map(CommentOut.model_validate, session.execute(query.limit(limit).offset(offset))))


def count_comments(session: Session, **fields: str) -> int:
    return session.scalar(select(func.count(Comment.id)).filter_by(**fields)) or 0


@router.post("/links", status_code=201)
def create_link(context: WithContext, caller: WithCaller, request: Request, campaign: str, body: LinkIn) -> NewToken:
    """Whoever has it sees this campaign's results and woven kernels, and not its comments or input files."""
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        return tokens.issue(
            session,
            "link",
            body.days,
            prefix=f"{context.address(request)}/campaigns/{found.id}?link=",
            campaign_id=found.id,
            team_id=found.team_id,
            user_id=caller.user_id,
            name=checked_name(body.name) if body.name else "",
        )


@router.get("/links")
def list_links(context: WithContext, caller: WithCaller, campaign: str) -> Sequence[TokenOut]:
    with context.database.read() as session:
        return tokens.listed(session, "link", campaign_id=find_campaign(session, caller, campaign, "member").id)


@router.delete("/links/{link_id}", status_code=204)
def revoke_link(context: WithContext, caller: WithCaller, campaign: str, link_id: str) -> None:
    with context.database.write_even_if_full() as session:
        tokens.revoke(session, "link", id=link_id, campaign_id=find_campaign(session, caller, campaign, "member").id)


@router.post("/comments", status_code=201)
def add_comment(context: WithContext, caller: WithCaller, campaign: str, body: CommentIn) -> CommentOut:
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        variant = find_variant(session, found, body.variant).key if body.variant else None
        session.add(comment := Comment(campaign_id=found.id, variant=variant, user_id=caller.user_id, text=body.text))
        session.flush()
        return comments_of(session, id=comment.id)[0]


@router.get("/comments")
def list_comments(
    context: WithContext,
    caller: WithCaller,
    request: Request,
    response: Response,
    campaign: str,
    variant: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**30)] = 0,
) -> list[CommentOut]:
    """The oldest first. If there are more, the header `Link` has the address of the next page."""
    with context.database.read() as session:
        found = find_campaign(session, caller, campaign, "viewer")
        of_variant = {"variant": variant} if variant else {}
        comments = comments_of(session, limit + 1, offset, campaign_id=found.id, **of_variant)
    if len(comments) > limit:
        query = urlencode({**of_variant, "limit": limit, "offset": offset + limit})
        response.headers["Link"] = (
            f'<{context.address(request)}{API}/campaigns/{found.id}/comments?{query}>; rel="next"'
        )
    return comments[:limit]


@router.delete("/comments/{comment}", status_code=204)
def delete_comment(context: WithContext, caller: WithCaller, campaign: str, comment: str) -> None:
    with context.database.write_even_if_full() as session:
        found = find_campaign(session, caller, campaign, "member")
        if (stored := session.get(Comment, comment)) is None or stored.campaign_id != found.id:
            raise missing("comment")
        caller.need_own(found.team_id, stored.user_id, "comment")
        session.delete(stored)


@router.put("/choice")
def choose_variant(context: WithContext, caller: WithCaller, campaign: str, body: ChoiceIn) -> CampaignOut:
    """Mark a variant that is within the budget as the team's choice, in the place of any earlier one."""
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        variant = find_variant(session, found, body.variant)
        rule = Rule(found.summary, body.budget)
        assessment = rule.assess(Measurement.model_validate_json(variant.measurement))
        if not assessment.is_within_budget:
            raise HTTPException(409, f"this variant cannot be the team's choice: {why_not(rule, assessment)}")
        found.choice, found.chosen_by = variant.key, caller.name
        return describe(session, caller, found.id)


@router.delete("/choice", status_code=204)
def clear_choice(context: WithContext, caller: WithCaller, campaign: str) -> None:
    with context.database.write_even_if_full() as session:
        found = find_campaign(session, caller, campaign, "member")
        found.choice = found.chosen_by = None
