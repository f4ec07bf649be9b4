"""Check a new campaign in a child process, store it, and tell the workers."""

import io
import json
import posixpath
from collections.abc import Sequence
from importlib import resources
from pathlib import PurePosixPath
from typing import Any

from halfweave.aspects import MAX_ASPECT_BYTES, STOCK
from halfweave.campaign.draft import escaped_option
from halfweave.campaign.load import MAX_CAMPAIGN_BYTES, parse_document
from halfweave.errors import InputError, suggest
from halfweave.folder import decode
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from ..aspects.models import Aspect
from ..context import Context
from ..jobs.service import offer_work
from ..kernels.models import Kernel
from ..uploads import Upload, lay_out
from .models import Campaign
from .service import CampaignOut, describe

_JSON_FILE = "campaign.json"


def take_uploads(
    context: Context,
    uploads: Sequence[Upload],
    device: str | None,
    kernel: Kernel | None = None,
    aspect: Aspect | None = None,
) -> CampaignOut:
    """The first upload is the campaign file. Its kernel and its aspect are stored too, unless they came from there."""
    with context.blobs.staging() as folder, Runner() as runner:
        names = lay_out(folder, uploads)
        target = Target.inside(folder, names[0])
        outline = runner.parse(target)
        aspect_text = outline.aspect and target.folder.read_text(outline.aspect, MAX_ASPECT_BYTES)
        files = context.blobs.put_files(folder, names)

    def stored_name(name: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(names[0]), name))

    with context.database.begin() as session:
        sources = list(map(stored_name, outline.sources))
        kernel_files = {name: files[name] for name in map(stored_name, outline.kernel_files)}
        kernel = kernel or Kernel.store(session, _own_name(sources[0]), sources=sources, files=kernel_files, options=[])
        if outline.aspect and not aspect:
            aspect = Aspect.store(session, _own_name(outline.aspect), text=aspect_text)
        campaign = Campaign(
            name=outline.name,
            kernel_id=kernel.id,
            aspect_id=aspect.id if aspect else None,
            file=names[0],
            files=files,
            device_wish=device or None,
            outline_json=outline.model_dump(mode="json", exclude_unset=True),
        )
        session.add(campaign)
        session.flush()
        described = describe(session, campaign)
    offer_work(context)
    return described


def _own_name(file: str) -> str:
    """With its ending, so that it does not become the newest version of what someone stored as `wave`."""
    return PurePosixPath(file).name[-100:]


def take_json(context: Context, body: bytes) -> CampaignOut:
    """A campaign file in JSON whose `kernel` and `aspect` name stored ones."""
    if len(body) > MAX_CAMPAIGN_BYTES:
        raise InputError(f"the campaign is over the limit of {MAX_CAMPAIGN_BYTES >> 20} MiB", _JSON_FILE)
    document: dict[str, Any] = parse_document(decode(body, _JSON_FILE), _JSON_FILE)
    if "kernel" not in document:
        raise InputError("`kernel` is missing: name a stored one, or send the files as multipart", _JSON_FILE)
    device = document.pop("device", None)
    with context.database.begin() as session:
        kernel = Kernel.named(session, document.pop("kernel"), "kernel")
        named = document.get("aspect")
        aspect = None if named is None or named in STOCK else Aspect.named(session, named, "aspect")
    files = context.blobs.read_all(kernel.files)
    if aspect:
        document["aspect"] = "aspect.lara"
        files["aspect.lara"] = aspect.text.encode()
    if kernel.options:
        own = document.get("options", [])
        document["options"] = [*map(escaped_option, kernel.options), *(own if isinstance(own, list) else [own])]
    text = json.dumps({"name": kernel.name, "source": kernel.sources, **document}, indent=2, default=str)
    uploads = [(name, io.BytesIO(content)) for name, content in [(_JSON_FILE, text.encode()), *files.items()]]
    return take_uploads(context, uploads, device and str(device), kernel, aspect)


def take_example(context: Context, name: str) -> CampaignOut:
    folders = resources.files("halfweave.examples").iterdir()
    examples = {folder.name: folder for folder in folders if (folder / "campaign.toml").is_file()}
    if name not in examples:
        raise InputError(f"unknown example '{name}'; {suggest(name, sorted(examples))}", "--example")
    files = sorted(examples[name].iterdir(), key=lambda file: file.name != "campaign.toml")
    return take_uploads(context, [(file.name, io.BytesIO(file.read_bytes())) for file in files if file.is_file()], None)
