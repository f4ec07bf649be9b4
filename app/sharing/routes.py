from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field, StringConstraints
from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.measurement import Measurement
from halfweave.report.standing import why_not
from halfweave.search.rule import Rule

from ..accounts import tokens
from ..accounts.callers import WithCaller, missing
from ..accounts.models import User
from ..accounts.tokens import NewToken, TokenOut
from ..campaigns.service import CampaignOut, describe, find_campaign, find_variant
from ..context import WithContext
from ..fields import Days, In, Out, checked_name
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


def _comments(session: Session, **fields: str) -> list[CommentOut]:
    query = select(Comment.id, Comment.variant, Comment.text, Comment.created_at).filter_by(**fields)
    rows = session.execute(query.add_columns(User.name.label("author")).join(User).order_by(Comment.created_at))
    return list(map(CommentOut.model_validate, rows))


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
    with context.database.write() as session:
        tokens.revoke(session, "link", id=link_id, campaign_id=find_campaign(session, caller, campaign, "member").id)


@router.post("/comments", status_code=201)
def add_comment(context: WithContext, caller: WithCaller, campaign: str, body: CommentIn) -> CommentOut:
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        variant = find_variant(session, found, body.variant).key if body.variant else None
        session.add(comment := Comment(campaign_id=found.id, variant=variant, user_id=caller.user_id, text=body.text))
        session.flush()
        return _comments(session, id=comment.id)[0]


@router.get("/comments")
def list_comments(
    context: WithContext, caller: WithCaller, campaign: str, variant: str | None = None
) -> list[CommentOut]:
    """The oldest first."""
    with context.database.read() as session:
        found = find_campaign(session, caller, campaign, "viewer")
        return _comments(session, campaign_id=found.id, **({"variant": variant} if variant else {}))


@router.delete("/comments/{comment}", status_code=204)
def delete_comment(context: WithContext, caller: WithCaller, campaign: str, comment: str) -> None:
    with context.database.write() as session:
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
        rule = Rule(found.outline, body.budget)
        assessment = rule.assess(Measurement.model_validate_json(variant.measurement))
        if not assessment.is_within_budget:
            raise HTTPException(409, f"this variant cannot be the team's choice: {why_not(rule, assessment)}")
        found.choice, found.chosen_by = variant.key, caller.name
        return describe(session, caller, found.id)


@router.delete("/choice", status_code=204)
def clear_choice(context: WithContext, caller: WithCaller, campaign: str) -> None:
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        found.choice = found.chosen_by = None
