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
from ..storage.uploads import Upload, write_uploads
from ..teams.service import destination_team
from ..versions.service import store_version
from ..web.context import Context
from .filters import stored_tags
from .schemas import CampaignOut
from .service import describe

logger = logging.getLogger(__name__)


class Submission(NamedTuple):
    """What goes with a campaign's files."""

    caller: Caller
    team: str | None = None
    device: str | None = None
    # Stored ones that the files came from.
    kernel: Kernel | None = None
    aspect: Aspect | None = None
    tags: str = ""  # with commas
    kind: Kind = "search"
    # To store them under, if they have changed. The default is the file's name.
    kernel_name: str = ""
    aspect_name: str = ""


def submit_uploads(
    context: Context,
    submission: Submission,
    uploads: Iterable[Upload],
    finish: Callable[[Session, Campaign], None] | None = None,
) -> CampaignOut:
    """The first upload is the campaign file. `finish` can change the new campaign before anyone sees it."""
    with context.database.read() as session:
        team_id = destination_team(session, submission.caller, submission.team)
    if len(submission.device or "") > MAX_NAME:
        raise InputError(f"a part of a device's name has at most {MAX_NAME} characters", "device")
    tags = stored_tags([submission.tags])
    with context.parsers.borrow() as (folder, runner):
        names = write_uploads(folder, uploads)
        target = Target.inside(folder, names[0])
        summary = runner.parse(target)
        if submission.kind != "upload":
            check_runnable(context, summary, target.file)
        campaign = Campaign(
            team_id=team_id,
            user_id=submission.caller.user_id,
            name=summary.name,
            kind=submission.kind,
            tags=tags,
            file=names[0],
            files=digests_of(folder, names),
            device_wish=(submission.device or "").strip() or None,
        )
        campaign.summary = summary
        aspect_text = target.folder.read_text(summary.aspect, MAX_ASPECT_BYTES) if summary.aspect else ""
        with context.files.storing(folder, campaign.files) as session:
            if submission.kind != "trial":
                campaign.kernel_id = _kernel_of(session, campaign, summary, submission).id
                if summary.aspect:
                    campaign.aspect_id = _aspect_of(session, team_id, summary.aspect, aspect_text, submission).id
            session.add(campaign)
            session.flush()
            if finish:
                finish(session, campaign)
            described = describe(session, submission.caller, campaign.id)
    logger.info("campaign=%s submitted by %s to the team %r", campaign.id, submission.caller.name, described.team)
    context.doorbell.news.set()
    return described


def _kernel_of(session: Session, campaign: Campaign, summary: Summary, submission: Submission) -> Kernel:
    """Gives the stored kernel that its files came from, or stores them if they have changed since."""
    sources = [beside(campaign.file, name) for name in summary.sources]
    names = [beside(campaign.file, name) for name in summary.kernel_files]
    files = {name: campaign.files[name] for name in names}
    stored, name = submission.kernel, submission.kernel_name.strip()
    options: list[str] = []
    if stored and stored.team_id == campaign.team_id and name in ("", stored.name):
        has_its_sources = set(sources) <= set(stored.sources)
        if has_its_sources and files.items() <= stored.files.items():
            return stored
        if name:  # Its next version keeps what this campaign happens not to use.
            options = stored.options
            if has_its_sources:
                files = {other: campaign.files[other] for other in stored.files if other in campaign.files} | files
                sources = [source for source in stored.sources if source in files]
    name = name or _version_name(sources[0])
    return store_version(session, Kernel, campaign.team_id, name, sources=sources, files=files, options=options)


def _aspect_of(session: Session, team_id: str, file: str, text: str, submission: Submission) -> Aspect:
    """Gives the stored aspect that this text came from, or stores the text if it has changed since."""
    stored, name = submission.aspect, submission.aspect_name.strip()
    if stored and stored.team_id == team_id and stored.text == text and name in ("", stored.name):
        return stored
    return store_version(session, Aspect, team_id, name or _version_name(file), text=text)


def check_runnable(context: Context, summary: Summary, file: str) -> None:
    if summary.quality.is_custom:
        cause = "a custom metric is a Python function, which a server cannot run; upload what `halfweave.tune` gives"
        raise InputError(cause, place_in(file, ["quality", "metric"]))
    if summary.functions:
        cause = f"'{summary.functions[0]}' is a Python function, which a server cannot run"
        raise InputError(f"{cause}; upload what `halfweave.tune` gives", place_in(file, ["steps"]))
    limit_mib = context.settings.max_buffers_mib
    needed_mib = (summary.buffer_bytes + 2**20 - 1) // 2**20
    if needed_mib > limit_mib:
        cause = f"together they take {needed_mib:,} MiB, over this server's limit of {limit_mib:,} MiB"
        raise InputError(cause, place_in(file, ["buffers"]))


def _version_name(file: str) -> str:
    """Keeps the file's ending, so that it does not become the newest version of what someone stored as `wave`."""
    return PurePosixPath(file).name[-100:]
