"""Take what a worker reports, and tell it what the others have found."""

import logging

from fastapi import HTTPException
from prometheus_client import Counter
from sqlalchemy import Connection, bindparam, select
from sqlalchemy.orm import Session

from halfweave.service.protocol import End, News, Report

from ..models.campaigns import Campaign, Variant, variant_row
from ..models.jobs import Job
from ..web.context import Context
from .leases import HeldJob, end_jobs, fail_campaign, held_job, renew
from .scheduling import end_turn
from .setup import apply_setup
from .variants import store_variants

_CHANGED = select(Variant.number, Variant.key, Variant.measurement).where(
    Variant.campaign_id == bindparam("campaign"), Variant.revision > bindparam("known")
)
_RESERVED = select(Job.reserved).where(Job.campaign_id == bindparam("campaign"), Job.id != bindparam("job"))


_MEASUREMENTS = Counter("halfweave_measurements", "Timings and checks of variants that were stored")

logger = logging.getLogger(__name__)


def record_report(context: Context, token_id: str, job_id: str, report: Report) -> News:
    # What takes long is done before the transaction, which all writers wait for.
    rows = list(map(variant_row, report.measured))
    if report.setup:
        apply_setup(context, token_id, job_id, report.setup)
    transaction = context.database.write() if report.end else context.database.write_rows()
    with transaction as session:
        job = held_job(session, token_id, job_id, locked=True)
        if report.number < job.last_report:
            raise HTTPException(409, "a later report has come already")
        connection = session.connection()
        unseen = _changed_since(connection, job, report.known)
        taken = _reserved_by_others(connection, job)

        # A report that comes twice finds its variants no longer reserved.
        rows = [row for row in rows if row["key"] in job.reserved]
        revision = job.revision + 1 if rows else job.revision
        worked = max(job.worked, report.worked)
        store_variants(connection, job, revision, worked, rows)
        # A worker that has not seen a variant's latest state would measure it twice, or overwrite its checks.
        granted = [key for key in report.wanted if key not in taken and key not in unseen]
        renew(session, context.settings, job.id, reserved=granted, last_report=report.number)

        if report.end:
            campaign = session.get_one(Campaign, job.campaign_id)
            end_turn(session, context.settings, session.get_one(Job, job.id), campaign)
            _conclude(session, campaign, report.end, is_informed=not unseen, is_alone=not taken)
        summary = session.get_one(Campaign, job.campaign_id).summary if report.setup else None
    _MEASUREMENTS.inc(len(rows))
    return News(
        revision=revision,
        worked=worked,
        granted=tuple(granted),
        taken=tuple(taken),
        summary=summary,
        measurements=() if report.end else tuple(unseen.values()),
    )


def _changed_since(connection: Connection, job: HeldJob, revision: int) -> dict[str, str]:
    """Gives each such variant's measurement as JSON, by its id, in the order of measuring."""
    if job.revision <= revision:
        return {}
    rows = connection.execute(_CHANGED, {"campaign": job.campaign_id, "known": revision}).all()
    return {row.key: row.measurement for row in sorted(rows, key=lambda row: row.number)}


def _reserved_by_others(connection: Connection, job: HeldJob) -> set[str]:
    reservations = connection.execute(_RESERVED, {"campaign": job.campaign_id, "job": job.id}).scalars().all()
    return {key for reserved in reservations for key in reserved}


def _conclude(session: Session, campaign: Campaign, end: End, *, is_informed: bool, is_alone: bool) -> None:
    """Only a worker that has seen every result, while no other has reserved a variant, can end a campaign."""
    if end.failure:
        fail_campaign(session, campaign, end.failure)
    elif end.stopped and is_informed and is_alone:
        campaign.state, campaign.stopped, campaign.verdict = "done", end.stopped, end.verdict
        campaign.revision += 1
        end_jobs(session, campaign)
        logger.info("campaign=%s is done, with %d variants", campaign.id, campaign.measured)
    elif (end.crowded or end.stopped) and is_informed and not is_alone:
        campaign.crowded_at = campaign.revision
