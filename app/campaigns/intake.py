"""Check a new campaign in a child process, store it, and tell the workers."""

import io
import json
import logging
import posixpath
from collections.abc import Sequence
from importlib import resources
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from halfweave.aspects import MAX_ASPECT_BYTES, STOCK
from halfweave.campaign.draft import escaped_option
from halfweave.campaign.load import MAX_CAMPAIGN_BYTES, parse_document, place_in
from halfweave.errors import InputError, suggest
from halfweave.folder import decode
from halfweave.outline import Outline
from halfweave.runner.target import Target

from ..accounts.callers import Caller
from ..aspects.models import Aspect
from ..blobs import digests_of
from ..context import Context
from ..fields import MAX_NAME
from ..kernels.models import Kernel
from ..teams.service import destination
from ..uploads import Upload, lay_out
from .models import Campaign
from .service import CampaignOut, describe

JSON_FILE = "campaign.json"

logger = logging.getLogger(__name__)


class Order(NamedTuple):
    """What goes with a campaign's files."""

    caller: Caller
    team: str | None = None
    device: str | None = None
    # Stored ones that the files came from.
    kernel: Kernel | None = None
    aspect: Aspect | None = None


def take_uploads(context: Context, order: Order, uploads: Sequence[Upload]) -> CampaignOut:
    """The first upload is the campaign file. Its kernel and its aspect are stored too, unless they came from there."""
    with context.database.read() as session:
        team_id = destination(session, order.caller, order.team)
    if len(order.device or "") > MAX_NAME:
        raise InputError(f"a part of a device's name has at most {MAX_NAME} characters", "device")
    with context.parsers.one() as (folder, runner):
        names = lay_out(folder, uploads)
        target = Target.inside(folder, names[0])
        outline = runner.parse(target)
        _check_size(context, outline, target.file)
        files = digests_of(folder, names)

        def stored_name(name: str) -> str:
            return posixpath.normpath(posixpath.join(posixpath.dirname(names[0]), name))

        sources, kernel, aspect = list(map(stored_name, outline.sources)), order.kernel, order.aspect
        kernel_files = {name: files[name] for name in map(stored_name, outline.kernel_files)}
        aspect_text = outline.aspect and target.folder.read_text(outline.aspect, MAX_ASPECT_BYTES)
        with context.database.write() as session:
            if kernel is None or kernel.sources != sources:
                content = {"sources": sources, "files": kernel_files, "options": []}
                kernel = Kernel.store(session, team_id, _own_name(sources[0]), **content)
            if aspect is None or aspect.text != aspect_text:
                name = outline.aspect
                aspect = Aspect.store(session, team_id, _own_name(name), text=aspect_text) if name else None
            campaign = Campaign(
                team_id=team_id,
                user_id=order.caller.user_id,
                name=outline.name,
                kernel_id=kernel.id,
                aspect_id=aspect.id if aspect else None,
                file=names[0],
                files=files,
                device_wish=(order.device or "").strip() or None,
            )
            campaign.outline = outline
            session.add(campaign)
            session.flush()
            context.blobs.adopt(folder, files)
            described = describe(session, order.caller, campaign.id)
    logger.info("campaign=%s submitted by %s to the team %r", campaign.id, order.caller.name, described.team)
    context.doorbell.news.set()
    return described


def _check_size(context: Context, outline: Outline, file: str) -> None:
    if outline.buffer_bytes > (mib := context.settings.max_buffers_mib) * 2**20:
        cause = f"together they take {-(-outline.buffer_bytes // 2**20):,} MiB, over this server's limit of {mib:,} MiB"
        raise InputError(cause, place_in(file, ["buffers"]))


def _own_name(file: str) -> str:
    """With its ending, so that it does not become the newest version of what someone stored as `wave`."""
    return PurePosixPath(file).name[-100:]


def as_upload(name: str, document: dict[str, Any]) -> Upload:
    return name, io.BytesIO(json.dumps(document, indent=2, default=str).encode())


def take_json(context: Context, caller: Caller, body: bytes) -> CampaignOut:
    """A campaign file in JSON whose `kernel` and `aspect` name stored ones."""
    if len(body) > MAX_CAMPAIGN_BYTES:
        raise InputError(f"the campaign is over the limit of {MAX_CAMPAIGN_BYTES >> 20} MiB", JSON_FILE)
    document = parse_document(decode(body, JSON_FILE), JSON_FILE)
    if "kernel" not in document:
        raise InputError("`kernel` is missing: name a stored one, or send the files as multipart", JSON_FILE)
    team, device = (str(document.pop(key, None) or "") for key in ("team", "device"))
    with context.database.read() as session:
        team_id = destination(session, caller, team)
        kernel = Kernel.named(session, team_id, document.pop("kernel"), "kernel")
        named = document.get("aspect")
        aspect = None if named is None or str(named) in STOCK else Aspect.named(session, team_id, named, "aspect")
    files: list[Upload] = [(name, context.blobs.path(digest)) for name, digest in kernel.files.items()]
    if aspect:
        document["aspect"] = "aspect.lara"
        files.append(("aspect.lara", io.BytesIO(aspect.text.encode())))
    if kernel.options:
        own = document.get("options", [])
        document["options"] = [*map(escaped_option, kernel.options), *(own if isinstance(own, list) else [own])]
    campaign = as_upload(JSON_FILE, {"name": kernel.name, "source": kernel.sources, **document})
    return take_uploads(context, Order(caller, team_id, device, kernel, aspect), [campaign, *files])


def take_example(context: Context, caller: Caller, name: str) -> CampaignOut:
    folders = resources.files("halfweave.examples").iterdir()
    examples = {folder.name: folder for folder in folders if (folder / "campaign.toml").is_file()}
    if name not in examples:
        raise InputError(f"unknown example '{name}'; {suggest(name, sorted(examples))}", "--example")
    files = sorted(examples[name].iterdir(), key=lambda file: file.name != "campaign.toml")
    uploads = [(file.name, io.BytesIO(file.read_bytes())) for file in files if file.is_file()]
    return take_uploads(context, Order(caller), uploads)
