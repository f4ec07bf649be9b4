"""The pages of one campaign and of its variants."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from sqlalchemy.orm import Session

from ..auth import tokens
from ..auth.callers import WithCaller
from ..campaigns.service import describe
from ..models.aspects import Aspect
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..models.versions import Versioned
from ..rendering import documents
from ..sharing.service import comments_of, count_comments
from ..teams.service import writable_teams
from ..web.context import WithContext
from ..web.headers import attachment
from ..web.templates import render_page
from .choice import choice_banner
from .routes import Budget, WithCampaign

router = APIRouter()

_COMMENTS_ON_A_PAGE = 20


@router.get("/campaigns/{campaign}")
def campaign_page(
    request: Request,
    context: WithContext,
    caller: WithCaller,
    campaign: str,
    link: str | None = None,
    comments: Annotated[int, Query(ge=0, lt=2**20)] = 0,
) -> Response:
    """`comments` counts their pages, from the newest."""
    with context.database.read() as session:
        found = describe(session, caller, campaign)
        stored: dict[str, Versioned | None] = {}
        if found.kernel:
            stored["kernels"] = session.get(Kernel, found.kernel)
        if found.aspect:
            stored["aspects"] = session.get(Aspect, found.aspect)
        row = session.get_one(Campaign, found.id)
        rank = caller.rank_in(found.team_id, found.id)
        about_comments = {} if rank == "guest" else _page_of_comments(session, found.id, comments)
        links = tokens.listed(session, "link", campaign_id=found.id) if rank in ("member", "owner") else ()
        values = {
            "links": links,
            "stored": stored,
            "banner": choice_banner(session, row),
            "can_go_on": found.state == "done" and _has_more_to_search(row),
            "may_remove": caller.may_remove(found.team_id, row.user_id),
            "other_teams": [team for team in writable_teams(session, caller) if team.id != found.team_id],
        }
    return render_page(request, "campaign.html", campaign=found, rank=rank, link=link, **values, **about_comments)


def _has_more_to_search(campaign: Campaign) -> bool:
    """With long passes, more time also goes into the whole passes of the front's variants."""
    return campaign.kind == "search" and (campaign.stopped == "time" or bool(campaign.list_figures.get("long_pass")))


def _page_of_comments(session: Session, campaign_id: str, number: int) -> dict[str, object]:
    count = count_comments(session, campaign_id=campaign_id)
    number = min(number, max(count - 1, 0) // _COMMENTS_ON_A_PAGE)
    end = count - number * _COMMENTS_ON_A_PAGE
    older = max(end - _COMMENTS_ON_A_PAGE, 0)
    comments = comments_of(session, end - older, older, campaign_id=campaign_id)
    return {"comments": comments, "comment_page": number, "older_comments": older, "newer_comments": count - end}


@router.get("/campaigns/{campaign}/view")
async def view(context: WithContext, shown: WithCampaign) -> Response:
    return Response(await context.renderer.get(shown, documents.view_json), media_type="application/json")


@router.get("/campaigns/{campaign}/variants/{variant}")
async def variant_page(
    request: Request,
    context: WithContext,
    shown: WithCampaign,
    variant: str,
    link: str | None = None,
    budget: Budget = None,
) -> Response:
    html = await context.renderer.get(shown, documents.variant_html, variant, link, budget)
    return render_page(
        request,
        "variant_page.html",
        campaign=shown,
        variant=variant,
        link=link,
        budget=budget,
        html=Markup(html.decode()),
    )


@router.get("/campaigns/{campaign}/variants/{variant}/panel")
async def variant_panel(context: WithContext, shown: WithCampaign, variant: str) -> Response:
    return HTMLResponse(await context.renderer.get(shown, documents.panel_html, variant))


@router.get("/campaigns/{campaign}/report")
async def report(context: WithContext, shown: WithCampaign) -> Response:
    html = await context.renderer.get(shown, documents.results, ".html")
    return HTMLResponse(html, headers=attachment(f"{shown.name}.html"))
