"""Pause, resume, cancel, tag, run again and delete."""

import io
import logging
from pathlib import PurePosixPath
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import Field

from halfweave.campaign.load import parse_document
from halfweave.core.errors import InputError
from halfweave.core.folder import decode

from ..accounts.callers import Caller, WithCaller
from ..aspects.models import Aspect
from ..context import Context, WithContext
from ..fields import In
from ..jobs.turns import end_jobs
from ..kernels.models import Kernel
from ..uploads import Upload, forget_files
from .filters import stored_tags
from .intake import Order, as_upload, take_uploads
from .models import OPEN, State
from .service import CampaignOut, describe, find_campaign

router = APIRouter(prefix="/campaigns/{campaign}", tags=["campaigns"])

_MAX_CHANGES_DEPTH = 16

logger = logging.getLogger(__name__)


class Again(In):
    campaign: str | None = Field(None, description="A new text for the campaign file.")
    changes: dict[str, Any] = Field(
        {}, description="Merged into the campaign file, as in RFC 7396: null removes a key."
    )
    device: str | None = Field(None, description="The default is as before. An empty one means any.")


class Tags(In):
    tags: list[str] | str = Field(description="A list, or one text with commas.")


def _move(context: Context, caller: Caller, id_: str, sources: tuple[State, ...], target: State) -> CampaignOut:
    with context.database.write_even_if_full() as session:
        found = find_campaign(session, caller, id_, "member")
        if found.state in sources:
            found.state = target
            end_jobs(session, found)
            logger.info("campaign=%s is %s, at the wish of %s", found.id, target, caller.name)
        elif found.state not in (OPEN if target in OPEN else (target,)):
            raise HTTPException(409, f"the campaign has ended as '{found.state}'; it can only be run again")
        return describe(session, caller, found.id)


@router.post("/pause")
def pause_campaign(context: WithContext, caller: WithCaller, campaign: str) -> CampaignOut:
    """Free its devices until it is resumed."""
    return _move(context, caller, campaign, OPEN, "paused")


@router.post("/resume")
def resume_campaign(context: WithContext, caller: WithCaller, campaign: str) -> CampaignOut:
    described = _move(context, caller, campaign, ("paused",), "queued")
    context.doorbell.news.set()
    return described


@router.post("/cancel")
def cancel_campaign(context: WithContext, caller: WithCaller, campaign: str) -> CampaignOut:
    """End it where it stands. Its results stay."""
    return _move(context, caller, campaign, (*OPEN, "paused"), "cancelled")


@router.put("/tags")
def tag_campaign(context: WithContext, caller: WithCaller, campaign: str, body: Tags) -> CampaignOut:
    """These take the place of all that it had."""
    with context.database.write() as session:
        found = find_campaign(session, caller, campaign, "member")
        found.tags = stored_tags([body.tags] if isinstance(body.tags, str) else body.tags)
        return describe(session, caller, found.id)


@router.post("/again", status_code=201)
def run_again(context: WithContext, caller: WithCaller, campaign: str, body: Again) -> CampaignOut:
    """A new campaign from the same files. It starts from the team's measurements that still hold."""
    with context.database.read() as session:
        found = find_campaign(session, caller, campaign, "member")
        kernel = session.get(Kernel, found.kernel_id) if found.kernel_id else None
        aspect = session.get(Aspect, found.aspect_id) if found.aspect_id else None
    paths = {name: context.blobs.path(digest) for name, digest in found.files.items()}
    stored = paths.pop(found.file).read_bytes()
    text = stored if body.campaign is None else body.campaign.encode(errors="replace")
    first: Upload = (found.file, io.BytesIO(text))
    if body.changes:
        document = _merged(parse_document(decode(text, found.file), found.file), body.changes)
        first = as_upload(str(PurePosixPath(found.file).with_suffix(".json")), document)
        paths.pop(first[0], None)
    order = Order(
        caller, found.team_id, found.device_wish if body.device is None else body.device, kernel, aspect, found.tags
    )
    return take_uploads(context, order, [first, *paths.items()])


def _merged(document: Any, changes: Any, depth: int = 0) -> Any:
    if not isinstance(changes, dict):
        return changes
    if depth > _MAX_CHANGES_DEPTH:
        raise InputError(f"they nest deeper than the limit of {_MAX_CHANGES_DEPTH}", "changes")
    merged = dict(document) if isinstance(document, dict) else {}
    for key, change in changes.items():
        merged[key] = _merged(merged.get(key), change, depth + 1)
    return {key: value for key, value in merged.items() if value is not None}


@router.delete("", status_code=204)
def delete_campaign(context: WithContext, caller: WithCaller, campaign: str) -> None:
    """With its results, comments, links and input files. Its kernel and aspect stay among the stored ones."""
    with context.database.write_even_if_full(many_rows=True) as session:
        found = find_campaign(session, caller, campaign, "member")
        caller.need_own(found.team_id, found.user_id, "campaign")
        session.delete(found)
    logger.info("campaign=%s is deleted, at the wish of %s", found.id, caller.name)
    forget_files(context, found.files.values())
