"""Submit a campaign whose files the server has already: stored kernels and aspects, or an earlier campaign's."""

import io
import json
from pathlib import PurePosixPath
from typing import Any

from halfweave.campaign.draft import escaped_option
from halfweave.campaign.load import MAX_CAMPAIGN_BYTES, parse_document
from halfweave.core.errors import InputError
from halfweave.core.folder import decode
from halfweave.problem.aspects import STOCK

from ..auth.callers import Caller
from ..models.aspects import Aspect
from ..models.kernels import Kernel
from ..storage.uploads import Upload, text_upload
from ..teams.service import destination
from ..versions.service import version_named
from ..web.context import Context
from .schemas import Again, CampaignOut
from .service import find_campaign
from .submission import Order, take_uploads

JSON_FILE = "campaign.json"

_MAX_CHANGES_DEPTH = 16


def take_json(context: Context, caller: Caller, body: bytes) -> CampaignOut:
    """A campaign file in JSON whose `kernel` and `aspect` name stored ones."""
    if len(body) > MAX_CAMPAIGN_BYTES:
        raise InputError(f"the campaign is over the limit of {MAX_CAMPAIGN_BYTES >> 20} MiB", JSON_FILE)
    document = parse_document(decode(body, JSON_FILE), JSON_FILE)
    if "kernel" not in document:
        raise InputError("`kernel` is missing: name a stored one, or send the files as multipart", JSON_FILE)
    team, device = (str(document.pop(key, None) or "") for key in ("team", "device"))
    tags = document.pop("tags", None) or ""
    with context.database.read() as session:
        team_id = destination(session, caller, team)
        kernel = version_named(session, Kernel, team_id, document.pop("kernel"))
        named = document.get("aspect")
        aspect = None if named is None or str(named) in STOCK else version_named(session, Aspect, team_id, named)
    files: list[Upload] = [(name, context.blobs.path(digest)) for name, digest in kernel.files.items()]
    if aspect:
        document["aspect"] = "aspect.lara"
        files.append(text_upload("aspect.lara", aspect.text))
    if kernel.options:
        own = document.get("options", [])
        document["options"] = [*map(escaped_option, kernel.options), *(own if isinstance(own, list) else [own])]
    campaign = as_upload(JSON_FILE, {"name": kernel.name, "source": kernel.sources, **document})
    order = Order(
        caller, team_id, device, kernel, aspect, ",".join(map(str, tags)) if isinstance(tags, list) else str(tags)
    )
    return take_uploads(context, order, [campaign, *files])


def submit_again(context: Context, caller: Caller, campaign: str, body: Again) -> CampaignOut:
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


def as_upload(name: str, document: dict[str, Any]) -> Upload:
    return text_upload(name, json.dumps(document, indent=2, default=str))
