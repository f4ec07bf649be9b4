"""The dashboard's pages about campaigns."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from halfweave.folder import decode

from ..accounts.callers import WithCaller
from ..context import WithContext
from ..devices.routes import list_devices
from ..sharing.routes import list_comments, list_links
from ..teams.routes import list_teams
from ..templates import page
from . import drawings
from .routes import Shown, attachment
from .service import describe, find_campaign, newest_first

router = APIRouter()

_PAGE_SIZE = 50


def _device_names(context: WithContext) -> list[str]:
    return sorted({worker.device.name for worker in list_devices(context) if worker.device})


@router.get("/")
def campaigns_page(
    request: Request,
    context: WithContext,
    caller: WithCaller,
    offset: Annotated[int, Query(ge=0, lt=2**30)] = 0,
) -> Response:
    with context.database.read() as session:
        listed = newest_first(session, list(caller.roles), _PAGE_SIZE + 1, offset)
    older = offset + _PAGE_SIZE if len(listed) > _PAGE_SIZE else None
    return page(request, "campaigns.html", campaigns=listed[:_PAGE_SIZE], older=older)


@router.get("/new")
def new_campaign_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    teams = [team for team in list_teams(context, caller) if team.role != "viewer"]
    return page(request, "new.html", limit=context.settings.max_upload_mib, teams=teams, devices=_device_names(context))


@router.get("/campaigns/{campaign}")
def campaign_page(
    request: Request, context: WithContext, caller: WithCaller, campaign: str, link: str | None = None
) -> Response:
    with context.database.read() as session:
        found = describe(session, caller, campaign)
    rank = caller.rank_in(found.team_id, found.id)
    comments = () if rank == "guest" else list_comments(context, caller, campaign)
    links = list_links(context, caller, campaign) if rank in ("member", "owner") else ()
    return page(request, "campaign.html", campaign=found, rank=rank, link=link, comments=comments, links=links)


@router.get("/campaigns/{campaign}/again")
def again_page(request: Request, context: WithContext, caller: WithCaller, campaign: str) -> Response:
    with context.database.read() as session:
        found = find_campaign(session, caller, campaign, "member")
    text = decode(context.blobs.path(found.files[found.file]).read_bytes(), found.file)
    return page(request, "again.html", campaign=found, text=text, devices=_device_names(context))


@router.get("/campaigns/{campaign}/view")
async def view(context: WithContext, shown: Shown) -> Response:
    return Response(await context.drawings.get(shown, drawings.view_json), media_type="application/json")


@router.get("/campaigns/{campaign}/variants/{variant}")
async def variant_panel(context: WithContext, shown: Shown, variant: str, link: str | None = None) -> Response:
    return HTMLResponse(await context.drawings.get(shown, drawings.variant_html, variant, link))


@router.get("/campaigns/{campaign}/report")
async def report(context: WithContext, shown: Shown) -> Response:
    html = await context.drawings.get(shown, drawings.report_html)
    return HTMLResponse(html, headers=attachment(f"{shown.name}.html"))
