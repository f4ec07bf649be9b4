import io
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from halfweave.errors import InputError, suggest
from halfweave.report.pages import download_name
from halfweave.report.sources import joined

from ..context import WithContext
from ..uploads import Upload
from .intake import take_json, take_uploads
from .models import OPEN
from .service import CampaignOut, describe, find_campaign, find_variant, newest_first, results_of

router = APIRouter(prefix="/campaigns", tags=["campaigns"])

_FILE = {"type": "string", "format": "binary"}
_DEVICE = {"type": "string", "description": "A part of the name of a worker's device."}
_STORED = {"type": "string", "description": "A stored one: its id, its name, or NAME@VERSION."}
_BODIES = {
    "multipart/form-data": {
        "required": ["campaign"],
        "properties": {"campaign": _FILE, "files": {"type": "array", "items": _FILE}, "device": _DEVICE},
    },
    "application/json": {
        "description": "A campaign file, with these keys in place of `source` and `aspect`.",
        "required": ["kernel"],
        "properties": {"kernel": _STORED, "aspect": _STORED, "device": _DEVICE},
    },
}
_CONTENT = {kind: {"schema": {"type": "object", **schema}} for kind, schema in _BODIES.items()}


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _CONTENT}})
async def create_campaign(context: WithContext, request: Request) -> CampaignOut:
    """Check a campaign, store it, and queue it."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in _BODIES:
        raise HTTPException(415, f"send {' or '.join(_BODIES)}")
    if kind == "application/json":
        return await run_in_threadpool(take_json, context, await request.body())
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
            uploads.append(("campaign.toml", io.BytesIO(campaigns[0].encode())))
        for file in form.getlist("files"):
            if not isinstance(file, UploadFile) or not file.filename:
                raise InputError("each of these needs a file name", "files")
            uploads.append((file.filename, file.file))
        return await run_in_threadpool(take_uploads, context, uploads, str(form.get("device", "")))


@router.get("")
def list_campaigns(
    context: WithContext,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> list[CampaignOut]:
    """The newest first."""
    with context.database.begin() as session:
        return newest_first(session, limit, offset)


@router.get("/{campaign}")
def get_campaign(context: WithContext, campaign: str) -> CampaignOut:
    with context.database.begin() as session:
        return describe(session, find_campaign(session, campaign))


@router.post("/{campaign}/cancel")
def cancel_campaign(context: WithContext, campaign: str) -> CampaignOut:
    """End it where it stands. Its results stay."""
    with context.database.begin() as session:
        found = find_campaign(session, campaign)
        if found.state in OPEN:
            found.state = "cancelled"
        return describe(session, found)


@router.get("/{campaign}/results")
def get_results(
    context: WithContext,
    campaign: str,
    form: Annotated[str, Query(alias="as", pattern="^json$")] = "json",
) -> dict[str, Any]:
    """What `halfweave tune --json` gives, also while the campaign runs."""
    with context.database.begin() as session:
        results = results_of(session, find_campaign(session, campaign))
    return results.document()


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


@router.get("/{campaign}/variants/{variant}/source", response_class=Response)
def get_source(
    context: WithContext,
    campaign: str,
    variant: str,
    file: Annotated[str | None, Query(description="Which source, if the campaign has several.")] = None,
) -> Response:
    """The woven kernel: the very text that was measured, with its headers and -D values inlined."""
    with context.database.begin() as session:
        stored = find_variant(session, find_campaign(session, campaign), variant)
    if stored is None:
        raise HTTPException(404, "the campaign has no variant of this id")
    digests = {name: digest for name, digest in stored.sources.items() if file in (None, name)}
    if not digests:
        raise HTTPException(404, f"the variant has no such source; {suggest(file or '', stored.sources)}")
    name = download_name(next(iter(digests)), stored.key)
    return Response(joined(context.blobs.read_all(digests)), media_type="text/plain", headers=attachment(name))
