"""The API's routes for a campaign's results, woven sources, exports and archives."""

from contextlib import ExitStack
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask

from halfweave.core.errors import suggest
from halfweave.report.pages import download_name
from halfweave.report.sources import joined

from ..auth.callers import WithCaller
from ..campaigns.service import find_campaign, find_variant
from ..models.campaigns import Campaign, unpack_export
from ..rendering import documents
from ..web.context import WithContext
from ..web.headers import attachment

router = APIRouter(prefix="/campaigns", tags=["campaigns"])


def _readable_campaign(context: WithContext, caller: WithCaller, campaign: str) -> Campaign:
    with context.database.read() as session:
        return find_campaign(session, caller, campaign, "guest")


WithCampaign = Annotated[Campaign, Depends(_readable_campaign)]
Budget = Annotated[
    float | None,
    Query(ge=0, allow_inf_nan=False, description="Judge the variant by this budget, and not by the campaign's own."),
]


@router.get("/{campaign}/results", response_class=JSONResponse)
async def get_results(
    context: WithContext, shown: WithCampaign, form: Annotated[Literal["json", "csv", "t4"], Query(alias="as")] = "json"
) -> Response:
    """What `halfweave tune --json` gives, also while the campaign runs. Or the same as CSV, or in the T4 format."""
    ending = ".t4.json" if form == "t4" else f".{form}"
    content = await context.renderer.get(shown, documents.results, ending)
    headers = None if form == "json" else attachment(shown.name + ending)
    return Response(content, media_type="text/csv" if form == "csv" else "application/json", headers=headers)


@router.get("/{campaign}/variants/{variant}", response_class=JSONResponse)
async def get_variant(context: WithContext, caller: WithCaller, shown: WithCampaign, variant: str) -> Response:
    """Get its figures, and the `worker` that first measured it."""
    document = await context.renderer.get(shown, documents.variant_json, variant, caller.kind == "link")
    return Response(document, media_type="application/json")


@router.get("/{campaign}/variants/{variant}/source", response_class=Response)
def get_source(
    context: WithContext,
    shown: WithCampaign,
    variant: str,
    file: Annotated[str | None, Query(description="Which source, if the campaign has several.")] = None,
) -> Response:
    """The woven kernel: the very text that was measured, with its headers and -D values inlined."""
    with context.database.read() as session:
        export = unpack_export(find_variant(session, shown, variant).packed_export)
    sources = export.texts if export else {}
    texts = {name: text for name, text in sources.items() if file in (None, name)}
    if not texts:
        raise HTTPException(404, f"the variant has no such source; {suggest(file or '', sources)}")
    headers = attachment(download_name(next(iter(texts)), variant))
    return Response(joined(texts), media_type="text/plain", headers=headers)


@router.get("/{campaign}/variants/{variant}/export", response_class=Response)
async def get_export(context: WithContext, shown: WithCampaign, variant: str, budget: Budget = None) -> Response:
    """Download a zip file of what `halfweave export` writes."""
    content = await context.renderer.get(shown, documents.export_zip, variant, budget)
    return Response(content, media_type="application/zip", headers=attachment(f"{shown.name}-{variant}-export.zip"))


@router.get("/{campaign}/archive", response_class=FileResponse)
async def get_archive(
    context: WithContext,
    caller: WithCaller,
    shown: WithCampaign,
    variant: Annotated[str | None, Query(description="Only this one, in place of all results and the best.")] = None,
    budget: Budget = None,
) -> FileResponse:
    """Download a zip file with the campaign's files, which `halfweave run` and `halfweave check` take."""
    caller.require("viewer", shown.team_id, "campaign", shown.id)
    with ExitStack() as stack:
        path = stack.enter_context(context.blobs.staging()) / "archive.zip"
        await context.renderer.render(shown, documents.archive, variant, budget, path)
        headers = attachment(f"{shown.name}-{variant}.zip" if variant else f"{shown.name}.zip")
        return FileResponse(path, headers=headers, background=BackgroundTask(stack.pop_all().close))
