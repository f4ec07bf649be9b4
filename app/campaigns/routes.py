from contextlib import ExitStack
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from halfweave.core.errors import InputError, suggest
from halfweave.report.pages import download_name
from halfweave.report.sources import joined

from ..accounts.callers import WithCaller
from ..context import WithContext
from ..teams.service import WHICH_TEAM, visible_teams
from ..uploads import Upload, text_upload
from . import documents
from .filters import Listing
from .intake import Order, take_json, take_uploads
from .models import OPEN, Campaign, unpacked
from .service import CampaignOut, describe, find_campaign, find_variant, newest_first

router = APIRouter(prefix="/campaigns", tags=["campaigns"])

_FILE = {"type": "string", "format": "binary"}
_WHERE = {
    "team": {"type": "string", "description": WHICH_TEAM},
    "device": {"type": "string", "description": "A part of the name of a worker's device."},
    "tags": {"type": "string", "description": "With commas."},
}
_STORED = {"type": "string", "description": "A stored one: its id, its name, or NAME@VERSION."}
_BODIES = {
    "multipart/form-data": {
        "required": ["campaign"],
        "properties": {"campaign": _FILE, "files": {"type": "array", "items": _FILE}, **_WHERE},
    },
    "application/json": {
        "description": "A campaign file, with these keys in place of `source` and `aspect`.",
        "required": ["kernel"],
        "properties": {"kernel": _STORED, "aspect": _STORED, **_WHERE},
    },
}
_CONTENT = {kind: {"schema": {"type": "object", **schema}} for kind, schema in _BODIES.items()}


def _shown(context: WithContext, caller: WithCaller, campaign: str) -> Campaign:
    with context.database.read() as session:
        return find_campaign(session, caller, campaign, "guest")


Shown = Annotated[Campaign, Depends(_shown)]


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _CONTENT}})
async def create_campaign(context: WithContext, caller: WithCaller, request: Request) -> CampaignOut:
    """Check a campaign, store it, and queue it."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in _BODIES:
        raise HTTPException(415, f"send {' or '.join(_BODIES)}")
    if kind == "application/json":
        return await run_in_threadpool(take_json, context, caller, await request.body())
    async with request.form() as form:
        for key in form:
            if key not in (known := _BODIES[kind]["properties"]):
                raise InputError(f"unknown field; {suggest(key, known)}", key)
        campaigns = form.getlist("campaign")
        if len(campaigns) != 1:
            raise InputError("send one campaign file, TOML or JSON", "campaign")
        uploads: list[Upload] = []
        if isinstance(campaigns[0], UploadFile):
            uploads.append((campaigns[0].filename or "campaign.toml", campaigns[0].file))
        else:
            uploads.append(text_upload("campaign.toml", campaigns[0]))
        for file in form.getlist("files"):
            if not isinstance(file, UploadFile) or not file.filename:
                raise InputError("each of these needs a file name", "files")
            uploads.append((file.filename, file.file))
        order = Order(caller, str(form.get("team", "")), str(form.get("device", "")), tags=str(form.get("tags", "")))
        return await run_in_threadpool(take_uploads, context, order, uploads)


@router.get("", response_model=list[CampaignOut])
def list_campaigns(context: WithContext, caller: WithCaller, wanted: Annotated[Listing, Query()]) -> Response:
    """Those of your teams, the newest first."""
    with context.database.read() as session:
        teams = visible_teams(session, caller, wanted.team)
        listed = newest_first(session, teams, wanted.limit, wanted.offset, *wanted.conditions())
    return Response(f"[{','.join(one.as_json for one in listed)}]", media_type="application/json")


@router.get("/{campaign}", response_model=CampaignOut)
def get_campaign(context: WithContext, caller: WithCaller, campaign: str) -> Response:
    with context.database.read() as session:
        described = describe(session, caller, campaign)
    if described.state in OPEN and context.is_disk_full:
        described = CampaignOut(**{**dict(described), "message": "Waiting for room: the server's disk is full."})
    return Response(described.as_json, media_type="application/json")


@router.get("/{campaign}/results", response_class=JSONResponse)
async def get_results(
    context: WithContext, shown: Shown, form: Annotated[Literal["json", "csv", "t4"], Query(alias="as")] = "json"
) -> Response:
    """What `halfweave tune --json` gives, also while the campaign runs. Or the same as CSV, or in the T4 format."""
    ending = ".t4.json" if form == "t4" else f".{form}"
    content = await context.drawings.get(shown, documents.results, ending)
    headers = None if form == "json" else attachment(shown.name + ending)
    return Response(content, media_type="text/csv" if form == "csv" else "application/json", headers=headers)


@router.get("/{campaign}/variants/{variant}", response_class=JSONResponse)
async def get_variant(context: WithContext, caller: WithCaller, shown: Shown, variant: str) -> Response:
    """Its figures, and the `worker` that first measured it."""
    document = await context.drawings.get(shown, documents.variant_json, variant, caller.kind == "link")
    return Response(document, media_type="application/json")


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


@router.get("/{campaign}/variants/{variant}/source", response_class=Response)
def get_source(
    context: WithContext,
    shown: Shown,
    variant: str,
    file: Annotated[str | None, Query(description="Which source, if the campaign has several.")] = None,
) -> Response:
    """The woven kernel: the very text that was measured, with its headers and -D values inlined."""
    with context.database.read() as session:
        export = unpacked(find_variant(session, shown, variant).packed_export)
    sources = export.texts if export else {}
    if not (texts := {name: text for name, text in sources.items() if file in (None, name)}):
        raise HTTPException(404, f"the variant has no such source; {suggest(file or '', sources)}")
    headers = attachment(download_name(next(iter(texts)), variant))
    return Response(joined(texts), media_type="text/plain", headers=headers)


@router.get("/{campaign}/variants/{variant}/export", response_class=Response)
async def get_export(context: WithContext, shown: Shown, variant: str) -> Response:
    """A zip file of what `halfweave export` writes."""
    content = await context.drawings.get(shown, documents.export_zip, variant)
    return Response(content, media_type="application/zip", headers=attachment(f"{shown.name}-{variant}-export.zip"))


@router.get("/{campaign}/archive", response_class=FileResponse)
async def get_archive(
    context: WithContext,
    caller: WithCaller,
    shown: Shown,
    variant: Annotated[str | None, Query(description="Only this one, in place of all results and the best.")] = None,
) -> FileResponse:
    """A zip file with the campaign's files, which `halfweave run` and `halfweave check` take."""
    caller.need("viewer", shown.team_id, "campaign", shown.id)
    with ExitStack() as stack:
        path = stack.enter_context(context.blobs.staging()) / "archive.zip"
        await context.drawings.make(shown, documents.archive, variant, path)
        headers = attachment(f"{shown.name}-{variant}.zip" if variant else f"{shown.name}.zip")
        return FileResponse(path, headers=headers, background=BackgroundTask(stack.pop_all().close))


@router.get("/{campaign}/files/{name:path}", response_class=FileResponse)
def get_campaign_file(context: WithContext, caller: WithCaller, campaign: str, name: str) -> FileResponse:
    """As it was uploaded."""
    with context.database.read() as session:
        digest = find_campaign(session, caller, campaign, "viewer").files.get(name)
    if digest is None:
        raise HTTPException(404, "the campaign has no file of this name")
    headers = attachment(name.rpartition("/")[2])
    return FileResponse(context.blobs.path(digest), media_type="application/octet-stream", headers=headers)
