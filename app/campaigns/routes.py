"""The API's routes that submit, list, control and delete campaigns."""

import logging
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from halfweave.core.errors import InputError, suggest

from ..auth.callers import WithCaller
from ..models.campaigns import OPEN
from ..storage.uploads import Upload, text_upload
from ..teams.schemas import WhichTeam
from ..teams.service import visible_teams
from ..web.context import WithContext
from ..web.headers import attachment
from .control import change_state
from .derived import submit_again, submit_json, submit_longer
from .filters import Listing, merged_tags, stored_tags
from .moving import move_campaign
from .openapi import BODIES, FORM_FIELDS
from .schemas import Again, CampaignOut, Longer, Tags
from .service import describe, find_campaign, newest_first
from .submission import Submission, submit_uploads

router = APIRouter(prefix="/campaigns", tags=["campaigns"])

logger = logging.getLogger(__name__)


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, "content": BODIES}})
async def create_campaign(context: WithContext, caller: WithCaller, request: Request) -> CampaignOut:
    """Check a campaign, store it, and queue it."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in BODIES:
        raise HTTPException(415, f"send {' or '.join(BODIES)}")
    if kind == "application/json":
        return await run_in_threadpool(submit_json, context, caller, await request.body())
    async with request.form() as form:
        uploads = _uploads_in(form)
        submission = Submission(
            caller, str(form.get("team", "")), str(form.get("device", "")), tags=str(form.get("tags", ""))
        )
        return await run_in_threadpool(submit_uploads, context, submission, uploads)


def _uploads_in(form: FormData) -> list[Upload]:
    """Gives the campaign file first."""
    for key in form:
        if key not in FORM_FIELDS:
            raise InputError(f"unknown field; {suggest(key, FORM_FIELDS)}", key)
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
    return uploads


@router.get("", response_model=list[CampaignOut])
def list_campaigns(context: WithContext, caller: WithCaller, wanted: Annotated[Listing, Query()]) -> Response:
    """List your teams' campaigns, the newest first."""
    with context.database.read() as session:
        teams = visible_teams(session, caller, wanted.team)
        listed = newest_first(session, teams, wanted.limit, wanted.offset, *wanted.conditions())
    return Response(f"[{','.join(campaign.as_json for campaign in listed)}]", media_type="application/json")


@router.get("/{campaign}", response_model=CampaignOut)
def get_campaign(context: WithContext, caller: WithCaller, campaign: str) -> Response:
    with context.database.read() as session:
        described = describe(session, caller, campaign)
    if described.state in OPEN and context.is_disk_full:
        described = CampaignOut(**{**dict(described), "message": "Waiting for room: the server's disk is full."})
    return Response(described.as_json, media_type="application/json")


@router.get("/{campaign}/files/{name:path}", response_class=FileResponse)
def get_campaign_file(context: WithContext, caller: WithCaller, campaign: str, name: str) -> FileResponse:
    """Download one of its files, as it was uploaded."""
    with context.database.read() as session:
        digest = find_campaign(session, caller, campaign, "viewer").files.get(name)
    if digest is None:
        raise HTTPException(404, "the campaign has no file of this name")
    headers = attachment(name.rpartition("/")[2])
    return FileResponse(context.blobs.path(digest), media_type="application/octet-stream", headers=headers)


@router.post("/{campaign}/pause")
def pause_campaign(context: WithContext, caller: WithCaller, campaign: str) -> CampaignOut:
    """Free its devices until it is resumed."""
    return change_state(context, caller, campaign, OPEN, "paused")


@router.post("/{campaign}/resume")
def resume_campaign(context: WithContext, caller: WithCaller, campaign: str) -> CampaignOut:
    described = change_state(context, caller, campaign, ("paused",), "queued")
    context.doorbell.news.set()
    return described


@router.post("/{campaign}/cancel")
def cancel_campaign(context: WithContext, caller: WithCaller, campaign: str) -> CampaignOut:
    """End it for good. Its results stay."""
    return change_state(context, caller, campaign, (*OPEN, "paused"), "cancelled")


@router.put("/{campaign}/tags")
def tag_campaign(context: WithContext, caller: WithCaller, campaign: str, body: Tags) -> CampaignOut:
    """Replace its tags."""
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        tags = stored_tags([body.tags] if isinstance(body.tags, str) else body.tags)
        found.tags = tags if body.based_on is None else merged_tags(found.tags, body.based_on, tags)
        return describe(session, caller, found.id)


@router.post("/{campaign}/move")
def move_to_team(context: WithContext, caller: WithCaller, campaign: str, body: WhichTeam) -> CampaignOut:
    """Move it to another team, with its results, its comments, and a copy of its kernel and aspect.

    Read-only links stop working, unless whoever made them is a member or an owner of the new team.
    """
    with context.database.write() as session:
        move_campaign(session, caller, campaign, body.team)
        return describe(session, caller, campaign)


@router.post("/{campaign}/again", status_code=201)
def run_again(context: WithContext, caller: WithCaller, campaign: str, body: Again) -> CampaignOut:
    """Submit a new campaign from the same files. It starts from the team's measurements that still hold."""
    return submit_again(context, caller, campaign, body)


@router.post("/{campaign}/longer", status_code=201)
def search_longer(context: WithContext, caller: WithCaller, campaign: str, body: Longer) -> CampaignOut:
    """Submit it again with more `seconds`. The new campaign goes on from this one's measurements."""
    return submit_longer(context, caller, campaign, body.seconds)


@router.delete("/{campaign}", status_code=204)
def delete_campaign(context: WithContext, caller: WithCaller, campaign: str) -> None:
    """Delete it, with its results, comments, links and input files. Its stored kernel and aspect stay."""
    with context.database.write_even_if_full(many_rows=True) as session:
        found = find_campaign(session, caller, campaign, "member")
        caller.require_own(found.team_id, found.user_id, "campaign")
        session.delete(found)
    logger.info("campaign=%s is deleted, at the wish of %s", found.id, caller.name)
    context.files.remove_unreferenced(found.files.values())
