"""The API's routes for a campaign's read-only links, its comments and the team's choice."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response

from halfweave.report.proof import why_not
from halfweave.results.measurement import Measurement
from halfweave.results.rule import Rule

from ..auth import tokens
from ..auth.callers import WithCaller, not_found
from ..auth.schemas import NewToken, TokenOut
from ..campaigns.schemas import CampaignOut
from ..campaigns.service import describe, find_campaign, find_variant
from ..models.campaigns import Campaign
from ..models.sharing import Comment
from ..schemas import checked_name
from ..web.context import WithContext
from ..web.errors import API
from .schemas import ChoiceIn, CommentIn, CommentOut, LinkIn
from .service import comments_of, set_choice

router = APIRouter(prefix="/campaigns/{campaign}", tags=["sharing"])


@router.post("/links", status_code=201)
def create_link(context: WithContext, caller: WithCaller, request: Request, campaign: str, body: LinkIn) -> NewToken:
    """Make a read-only link. It shows the results and the variants' kernels, but no comments or input files."""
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
        comment = Comment(campaign_id=found.id, variant=variant, user_id=caller.user_id, text=body.text)
        session.add(comment)
        found.comment_revision += 1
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
    """The oldest come first. If there are more, the header `Link` has the address of the next page."""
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
        stored = session.get(Comment, comment)
        if stored is None or stored.campaign_id != found.id:
            raise not_found("comment")
        caller.require_own(found.team_id, stored.user_id, "comment")
        session.delete(stored)
        found.comment_revision += 1


@router.put("/choice")
def choose_variant(context: WithContext, caller: WithCaller, campaign: str, body: ChoiceIn) -> CampaignOut:
    """Mark a variant that is within the budget as the team's choice, in place of any earlier one."""
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        _refuse_if_changed(found, body.replaces)
        variant = find_variant(session, found, body.variant)
        rule = Rule(found.summary, body.budget)
        assessment = rule.assess(Measurement.model_validate_json(variant.measurement))
        if not assessment.is_within_budget:
            raise HTTPException(409, f"this variant cannot be the team's choice: {why_not(rule, assessment)}")
        set_choice(found, variant.key, caller.name, body.budget)
        return describe(session, caller, found.id)


@router.delete("/choice", status_code=204)
def clear_choice(context: WithContext, caller: WithCaller, campaign: str, variant: str | None = None) -> None:
    """Withdraw the team's choice. With `variant`, the answer is 409 if the team has chosen another one since."""
    with context.database.write_even_if_full() as session:
        found = find_campaign(session, caller, campaign, "member")
        _refuse_if_changed(found, variant)
        if found.choice:
            set_choice(found, None, None, None)


def _refuse_if_changed(campaign: Campaign, seen: str | None) -> None:
    """No one should undo a colleague's choice that they have not seen. `seen` is None if the caller does not say."""
    if seen is not None and campaign.choice not in (None, seen):
        raise HTTPException(409, f"{campaign.chosen_by} has chosen {campaign.choice} meanwhile, so nothing was changed")
