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
from halfweave.results.durations import seconds_for_longer_search

from ..auth.callers import Caller
from ..models.aspects import Aspect
from ..models.kernels import Kernel
from ..storage.uploads import Upload, text_upload
from ..teams.service import destination_team
from ..versions.service import version_named
from ..web.context import Context
from .schemas import Again, CampaignOut
from .service import find_campaign
from .submission import Submission, submit_uploads

JSON_FILE = "campaign.json"

_MAX_CHANGES_DEPTH = 16


def submit_json(context: Context, caller: Caller, body: bytes) -> CampaignOut:
    """`body` is a campaign file in JSON whose `kernel` and `aspect` name stored ones."""
    if len(body) > MAX_CAMPAIGN_BYTES:
        raise InputError(f"the campaign is over the limit of {MAX_CAMPAIGN_BYTES >> 20} MiB", JSON_FILE)
    document = parse_document(decode(body, JSON_FILE), JSON_FILE)
    if "kernel" not in document:
        raise InputError("`kernel` is missing: name a stored one, or send the files as multipart", JSON_FILE)
    team = str(document.pop("team", None) or "")
    device = str(document.pop("device", None) or "")
    tags = ",".join(map(str, _as_list(document.pop("tags", None) or "")))
    aspect_name = document.get("aspect")
    with context.database.read() as session:
        team_id = destination_team(session, caller, team)
        kernel = version_named(session, Kernel, team_id, document.pop("kernel"))
        aspect = None
        if aspect_name is not None and str(aspect_name) not in STOCK:
            aspect = version_named(session, Aspect, team_id, aspect_name)
    files: list[Upload] = [(name, context.blobs.path(digest)) for name, digest in kernel.files.items()]
    if aspect:
        document["aspect"] = "aspect.lara"
        files.append(text_upload("aspect.lara", aspect.text))
    if kernel.options:
        document["options"] = [*map(escaped_option, kernel.options), *_as_list(document.get("options", []))]
    campaign_file = _json_upload(JSON_FILE, {"name": kernel.name, "source": kernel.sources, **document})
    return submit_uploads(context, Submission(caller, team_id, device, kernel, aspect, tags), [campaign_file, *files])


def submit_again(context: Context, caller: Caller, id_: str, again: Again) -> CampaignOut:
    with context.database.read() as session:
        earlier = find_campaign(session, caller, id_, "member")
        kernel = session.get(Kernel, earlier.kernel_id) if earlier.kernel_id else None
        aspect = session.get(Aspect, earlier.aspect_id) if earlier.aspect_id else None
    paths = {name: context.blobs.path(digest) for name, digest in earlier.files.items()}
    stored = paths.pop(earlier.file).read_bytes()
    text = stored if again.campaign is None else again.campaign.encode(errors="replace")
    campaign_file: Upload = (earlier.file, io.BytesIO(text))
    if again.changes:
        document = _merged(parse_document(decode(text, earlier.file), earlier.file), again.changes)
        json_name = str(PurePosixPath(earlier.file).with_suffix(".json"))
        campaign_file = _json_upload(json_name, document)
        paths.pop(json_name, None)
    device = earlier.device_wish if again.device is None else again.device
    submission = Submission(caller, earlier.team_id, device, kernel, aspect, earlier.tags)
    return submit_uploads(context, submission, [campaign_file, *paths.items()])


def submit_longer(context: Context, caller: Caller, id_: str, seconds: float | None) -> CampaignOut:
    if seconds is None:
        with context.database.read() as session:
            seconds = seconds_for_longer_search(find_campaign(session, caller, id_, "member").summary)
    changes = {"search": {"seconds": seconds, "reuse": None}}
    return submit_again(context, caller, id_, Again(campaign=None, changes=changes, device=None))


def _merged(document: Any, changes: Any, depth: int = 0) -> Any:
    if not isinstance(changes, dict):
        return changes
    if depth > _MAX_CHANGES_DEPTH:
        raise InputError(f"they nest deeper than the limit of {_MAX_CHANGES_DEPTH}", "changes")
    merged = dict(document) if isinstance(document, dict) else {}
    for key, change in changes.items():
        merged[key] = _merged(merged.get(key), change, depth + 1)
    return {key: value for key, value in merged.items() if value is not None}


def _json_upload(name: str, document: dict[str, Any]) -> Upload:
    return text_upload(name, json.dumps(document, indent=2, default=str))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
