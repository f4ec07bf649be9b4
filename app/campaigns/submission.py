"""Check a new campaign in a child process, store it, and tell the workers."""

import logging
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from sqlalchemy.orm import Session

from halfweave.campaign.load import place_in
from halfweave.core.errors import InputError
from halfweave.problem.aspects import MAX_ASPECT_BYTES
from halfweave.problem.summary import Summary
from halfweave.results.record import beside
from halfweave.runner.target import Target

from ..auth.callers import Caller
from ..models.aspects import Aspect
from ..models.campaigns import Campaign, Kind
from ..models.kernels import Kernel
from ..schemas import MAX_NAME
from ..storage.blobs import digests_of
from ..storage.uploads import Upload, lay_out
from ..teams.service import destination
from ..versions.service import store_version
from ..web.context import Context
from .filters import stored_tags
from .schemas import CampaignOut
from .service import describe

logger = logging.getLogger(__name__)


class Order(NamedTuple):
    """What goes with a campaign's files."""

    caller: Caller
    team: str | None = None
    device: str | None = None
    # Stored ones that the files came from.
    kernel: Kernel | None = None
    aspect: Aspect | None = None
    tags: str = ""  # with commas
    kind: Kind = "search"


def take_uploads(
    context: Context, order: Order, uploads: Iterable[Upload], finish: Callable[[Session, Campaign], None] | None = None
) -> CampaignOut:
    """The first upload is the campaign file. `finish` can change the new campaign before anyone sees it."""
    with context.database.read() as session:
        team_id = destination(session, order.caller, order.team)
    if len(order.device or "") > MAX_NAME:
        raise InputError(f"a part of a device's name has at most {MAX_NAME} characters", "device")
    tags = stored_tags([order.tags])
    with context.parsers.one() as (folder, runner):
        names = lay_out(folder, uploads)
        target = Target.inside(folder, names[0])
        summary = runner.parse(target)
        if order.kind != "upload":
            check_runnable(context, summary, target.file)
        campaign = Campaign(
            team_id=team_id,
            user_id=order.caller.user_id,
            name=summary.name,
            kind=order.kind,
            tags=tags,
            file=names[0],
            files=digests_of(folder, names),
            device_wish=(order.device or "").strip() or None,
        )
        campaign.summary = summary
        aspect_text = summary.aspect and target.folder.read_text(summary.aspect, MAX_ASPECT_BYTES)
        with context.files.storing(folder, campaign.files) as session:
            if order.kind != "trial":
                campaign.kernel_id = _kernel_of(session, campaign, summary, order.kernel).id
                if summary.aspect:
                    aspect = order.aspect
                    if not (aspect and (aspect.team_id, aspect.text) == (team_id, aspect_text)):
                        aspect = store_version(session, Aspect, team_id, _own_name(summary.aspect), text=aspect_text)
                    campaign.aspect_id = aspect.id
            session.add(campaign)
            session.flush()
            if finish:
                finish(session, campaign)
            described = describe(session, order.caller, campaign.id)
    logger.info("campaign=%s submitted by %s to the team %r", campaign.id, order.caller.name, described.team)
    context.doorbell.news.set()
    return described


def _kernel_of(session: Session, campaign: Campaign, summary: Summary, stored: Kernel | None) -> Kernel:
    """The stored one that its files came from, unless they have changed since."""
    sources = [beside(campaign.file, name) for name in summary.sources]
    files = {name: campaign.files[name] for name in (beside(campaign.file, name) for name in summary.kernel_files)}
    if (
        stored
        and (stored.team_id, stored.sources) == (campaign.team_id, sources)
        and files.items() <= stored.files.items()
    ):
        return stored
    return store_version(
        session, Kernel, campaign.team_id, _own_name(sources[0]), sources=sources, files=files, options=[]
    )


def check_runnable(context: Context, summary: Summary, file: str) -> None:
    if summary.quality.is_custom:
        cause = "a custom metric is a Python function, which a server cannot run; upload what `halfweave.tune` gives"
        raise InputError(cause, place_in(file, ["quality", "metric"]))
    if summary.buffer_bytes > (mib := context.settings.max_buffers_mib) * 2**20:
        cause = f"together they take {-(-summary.buffer_bytes // 2**20):,} MiB, over this server's limit of {mib:,} MiB"
        raise InputError(cause, place_in(file, ["buffers"]))


def _own_name(file: str) -> str:
    """With its ending, so that it does not become the newest version of what someone stored as `wave`."""
    return PurePosixPath(file).name[-100:]
