"""Take what a worker reports, and tell it what the others have found."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import HTTPException
from sqlalchemy import Connection, Row, bindparam, func, select, text, update
from sqlalchemy.orm import Session

from halfweave.problem.summary import Setup
from halfweave.results.measurement import Measurement
from halfweave.results.reuse import without_older_proofs
from halfweave.service.protocol import End, Measured, News, Report

from ..campaigns.models import Campaign, Variant, packed, variant_row
from ..context import Context
from ..metrics import MEASUREMENTS
from .models import Job
from .reuse import earlier_rows
from .turns import end_jobs, end_turn, fail, renew

_HELD = (
    select(Job.id, Job.campaign_id, Job.worker, Job.reserved, Job.last_report, Job.expires_at)
    .add_columns(Campaign.team_id, Campaign.device_model, Campaign.revision, Campaign.worked, Campaign.kind)
    .join_from(Job, Campaign)
    .where(Job.id == bindparam("job"), Job.token_id == bindparam("token"))
)
_LOCKED = _HELD.with_for_update(key_share=True)
_OF_CAMPAIGN = Variant.campaign_id == bindparam("campaign")
_CHANGED = select(Variant.number, Variant.key, Variant.measurement).where(
    _OF_CAMPAIGN, Variant.revision > bindparam("known")
)
_RESERVED = select(Job.reserved).where(Job.campaign_id == bindparam("campaign"), Job.id != bindparam("job"))
# To look first for the variants that are there, PostgreSQL may read all of a campaign that has grown quickly.
_STORE = text(
    """INSERT INTO variants (campaign_id, key, number, revision, worker, measurement, packed_shipment)
    VALUES (:campaign, :key, :number, :revision, :worker, :measurement, :packed_export)
    ON CONFLICT (campaign_id, key) DO UPDATE SET revision = excluded.revision, measurement = excluded.measurement,
    packed_shipment = coalesce(nullif(excluded.packed_shipment, :none), variants.packed_shipment)"""
).bindparams(none=packed(None))
_NEW = select(func.count()).where(
    _OF_CAMPAIGN, Variant.revision == bindparam("revision_of_new"), Variant.number >= bindparam("first")
)
_ADVANCE = update(Campaign).where(Campaign.id == bindparam("campaign"))
_ADVANCE_WITH_RESULTS = _ADVANCE.values(measured=Campaign.measured + _NEW.scalar_subquery(), lost_jobs=0)

_NUMBERS_IN_REVISION = 2**32

logger = logging.getLogger(__name__)


def held_job(session: Session, token_id: str, job_id: str, *, locked: bool = False) -> Row[*tuple[Any, ...]]:
    """With what a report needs of its campaign."""
    if (
        job := session.connection().execute(_LOCKED if locked else _HELD, {"job": job_id, "token": token_id}).first()
    ) is None:
        raise HTTPException(409, "this job has ended")
    return job


def record(context: Context, token_id: str, job_id: str, report: Report) -> News:
    # What takes long is done before the transaction, which all writers wait for.
    rows = list(map(variant_row, report.measured))
    if report.setup:
        _set_up(context, token_id, job_id, report.setup)
    with context.database.write() if report.end else context.database.write_rows() as session:
        job, connection = held_job(session, token_id, job_id, locked=True), session.connection()
        if report.number < job.last_report:
            raise HTTPException(409, "a later report has come already")
        own = {"campaign": job.campaign_id, "job": job.id, "known": report.known}
        changed = connection.execute(_CHANGED, own).all() if job.revision > report.known else ()
        unseen = {key: json for _, key, json in sorted(map(tuple, changed))}
        taken = {key for reserved in connection.execute(_RESERVED, own).scalars().all() for key in reserved}

        # A report that comes twice finds its variants no longer reserved.
        rows = [row for row in rows if row["key"] in job.reserved]
        revision, worked = job.revision + bool(rows), max(job.worked, report.worked)
        _store(connection, job, revision, worked, rows)
        # A worker that has not seen a variant's latest state would measure it twice, or overwrite its checks.
        granted = [key for key in report.wanted if key not in taken and key not in unseen]
        renew(session, context.settings, job.id, reserved=granted, last_report=report.number)

        if report.end:
            campaign = session.get_one(Campaign, job.campaign_id)
            end_turn(session, context.settings, session.get_one(Job, job.id), campaign)
            _conclude(session, campaign, report.end, is_informed=not unseen, is_alone=not taken)
        summary = session.get_one(Campaign, job.campaign_id).summary if report.setup else None
    MEASUREMENTS.inc(len(rows))
    return News(
        revision=revision,
        worked=worked,
        granted=tuple(granted),
        taken=tuple(taken),
        summary=summary,
        measurements=() if report.end else tuple(unseen.values()),
    )


def _store(
    connection: Connection, job: Row[*tuple[Any, ...]], revision: int, worked: float, rows: Sequence[Mapping[str, Any]]
) -> None:
    """A variant that is there keeps its number and its worker, and its export unless a new one comes."""
    own, first = {"campaign": job.campaign_id, "revision": revision}, revision * _NUMBERS_IN_REVISION
    if rows:
        numbered = [{"worker": job.worker, **row, **own, "number": number} for number, row in enumerate(rows, first)]
        connection.execute(_STORE, numbered)
    counted = {"revision_of_new": revision, "first": first} if rows else {}
    connection.execute(_ADVANCE_WITH_RESULTS if rows else _ADVANCE, {**own, "worked": worked, **counted})


def _set_up(context: Context, token_id: str, job_id: str, setup: Setup) -> None:
    """The first device's view of a campaign becomes the campaign's own."""
    with context.database.read() as session:
        job = held_job(session, token_id, job_id)
        fingerprint = session.scalar(select(Campaign.fingerprint).filter_by(id=job.campaign_id))
    if job.device_model:
        if fingerprint not in (None, setup.summary.fingerprint):
            _drop_older_proofs(context, token_id, job_id, setup)
        return
    # A trial is there to run the original, so it takes no earlier figures and leaves none.
    summary = setup.summary.model_copy(update={"fingerprint": ""}) if job.kind == "trial" else setup.summary
    earlier = earlier_rows(context.database, job.team_id, summary)
    with context.database.write() as session:
        if (job := held_job(session, token_id, job_id)).device_model:
            return
        campaign = session.get_one(Campaign, job.campaign_id)
        if summary.space.sites != campaign.summary.space.sites:
            warning = (
                "the device's macros give the kernel other sites than it had on submission; these are the device's"
            )
            summary = summary.model_copy(update={"warnings": (*summary.warnings, warning)})
        campaign.summary, campaign.fingerprint = summary, summary.fingerprint or None
        campaign.device_json, campaign.device_model = setup.device.model_dump(), setup.device.model
        _store(session.connection(), job, job.revision + 1, job.worked, earlier)


def _drop_older_proofs(context: Context, token_id: str, job_id: str, setup: Setup) -> None:
    """A campaign that was begun before an upgrade proves its winners again, by today's checks."""
    with context.database.write() as session:
        job = held_job(session, token_id, job_id)
        stored = session.scalars(select(Variant.measurement).filter_by(campaign_id=job.campaign_id))
        if not (unproven := without_older_proofs(list(map(Measurement.model_validate_json, stored)))):
            return
        campaign = session.get_one(Campaign, job.campaign_id)
        findings = {name: getattr(setup.summary, name) for name in ("disagreement", "huge_elements", "warnings")}
        campaign.summary = campaign.summary.model_copy(update=findings)
        rows = [variant_row(Measured(measurement=measurement)) for measurement in unproven]
        _store(session.connection(), job, job.revision + 1, job.worked, rows)


def _conclude(session: Session, campaign: Campaign, end: End, *, is_informed: bool, is_alone: bool) -> None:
    if end.failure:
        fail(session, campaign, end.failure)
    elif end.stopped and is_informed and is_alone:
        campaign.state, campaign.stopped, campaign.verdict = "done", end.stopped, end.verdict
        campaign.revision += 1
        end_jobs(session, campaign)
        logger.info("campaign=%s is done, with %d variants", campaign.id, campaign.measured)
    elif (end.crowded or end.stopped) and is_informed and not is_alone:
        campaign.crowded_at = campaign.revision
