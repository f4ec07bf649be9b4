"""Take what a worker reports, and tell it what the others have found."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import HTTPException
from sqlalchemy import bindparam, insert, select
from sqlalchemy.orm import Session

from halfweave.measurement import Measurement
from halfweave.outline import Outline, Setup
from halfweave.protocol import End, Measured, News, Report
from halfweave.search.history import reusable

from ..campaigns.models import Campaign, Variant, packed
from ..context import Context
from ..metrics import MEASUREMENTS
from .models import Job
from .turns import end_jobs, end_turn, fail, renew

_EARLIER_CAMPAIGNS = 10  # each starts with what those before it had

_HELD = select(Job, Campaign).join(Campaign).where(Job.id == bindparam("id"), Job.token_id == bindparam("token_id"))
_RESERVED = select(Job.reserved).where(Job.campaign_id == bindparam("campaign"), Job.id != bindparam("id"))
_CHANGED = select(Variant.number, Variant.key, Variant.measurement).where(
    Variant.campaign_id == bindparam("campaign"), Variant.revision > bindparam("known")
)
_STORED = select(Variant).where(
    Variant.campaign_id == bindparam("campaign"), Variant.key.in_(bindparam("keys", expanding=True))
)
_INSERT = insert(Variant)

logger = logging.getLogger(__name__)


def held_job(session: Session, token_id: str, job_id: str) -> tuple[Job, Campaign]:
    if (row := session.execute(_HELD, {"id": job_id, "token_id": token_id}).first()) is None:
        raise HTTPException(409, "this job has ended")
    return row[0], row[1]


def record(context: Context, token_id: str, job_id: str, report: Report) -> News:
    # What takes long is done before the transaction, which all writers wait for.
    rows = {one.measurement.key: _row(one) for one in report.measured}
    earlier = _earlier_rows(context, token_id, job_id, report.setup.outline) if report.setup else ()
    with context.database.write() as session, session.no_autoflush:
        (job, campaign), execute = held_job(session, token_id, job_id), session.connection().execute
        if report.setup and campaign.device_model is None:
            _adopt(campaign, report.setup)
            _add(session, campaign, earlier)
        asking = {"campaign": campaign.id, "id": job.id, "known": report.known}
        changed = execute(_CHANGED, asking).all() if campaign.revision > report.known else []
        unseen = {key: text for _, key, text in sorted(map(tuple, changed))}
        taken = {key for reserved in execute(_RESERVED, asking).scalars().all() for key in reserved}

        # A report that comes twice finds its variants no longer reserved.
        rows = {key: row for key, row in rows.items() if key in job.reserved}
        _store(session, campaign, job.worker, rows)
        campaign.worked = max(campaign.worked, report.worked)
        # A worker that has not seen a variant's latest state would measure it twice, or overwrite its checks.
        job.reserved = [key for key in report.wanted if key not in taken and key not in unseen]
        renew(job, context.settings)
        if report.end:
            end_turn(session, context.settings, job, campaign)
            _conclude(session, campaign, report.end, is_informed=not unseen, is_alone=not taken)
        outline = campaign.outline if report.setup else None
    MEASUREMENTS.inc(len(rows))
    return News(
        revision=campaign.revision,
        worked=campaign.worked,
        granted=tuple(job.reserved),
        taken=tuple(taken),
        outline=outline,
        measurements=() if report.end else tuple(unseen.values()),
    )


def _row(one: Measured) -> dict[str, Any]:
    return {"measurement": _text(one.measurement), **({"packed_sources": packed(one.sources)} if one.sources else {})}


def _text(measurement: Measurement) -> str:
    return measurement.model_dump_json(exclude_defaults=True)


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


def _adopt(campaign: Campaign, setup: Setup) -> None:
    outline = setup.outline
    if outline.space.sites != campaign.outline.space.sites:
        warning = "the device's macros give the kernel other sites than it had on submission; these are the device's"
        outline = outline.model_copy(update={"warnings": (*outline.warnings, warning)})
    campaign.outline = outline
    campaign.device_json, campaign.device_model = setup.device.model_dump(), setup.device.model
    campaign.fingerprint = outline.fingerprint or None
    campaign.revision += 1


def _earlier_rows(context: Context, token_id: str, job_id: str, outline: Outline) -> list[dict[str, Any]]:
    """What the team's earlier campaigns measured of the same kernel and inputs, on the same device and driver."""
    newest: dict[str, Any] = {}
    with context.database.read() as session:
        _, campaign = held_job(session, token_id, job_id)
        if campaign.device_model or not (outline.fingerprint and outline.search.reuse):
            return []
        same = select(Campaign.id).filter_by(team_id=campaign.team_id, fingerprint=outline.fingerprint)
        for id_ in reversed(session.scalars(same.order_by(Campaign.created_at.desc()).limit(_EARLIER_CAMPAIGNS)).all()):
            query = select(Variant.key, Variant.worker, Variant.measurement, Variant.packed_sources)
            newest |= {
                row.key: row for row in session.execute(query.filter_by(campaign_id=id_).order_by(Variant.number))
            }
    kept = reusable(outline, (Measurement.model_validate_json(row.measurement) for row in newest.values()))
    return [newest[one.key]._asdict() | {"measurement": _text(one)} for one in kept]


def _store(session: Session, campaign: Campaign, worker: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    if not rows:
        return
    campaign.revision += 1
    campaign.lost_jobs = 0
    new = dict(rows)
    for variant in session.scalars(_STORED, {"campaign": campaign.id, "keys": list(rows)}):
        for column, value in {**new.pop(variant.key), "revision": campaign.revision}.items():
            setattr(variant, column, value)
    blank = {"worker": worker, "packed_sources": packed({})}
    _add(session, campaign, [{**blank, **row, "key": key} for key, row in new.items()])


def _add(session: Session, campaign: Campaign, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        own = {"campaign_id": campaign.id, "revision": campaign.revision}
        numbered = [{**row, **own, "number": number} for number, row in enumerate(rows, campaign.measured)]
        campaign.measured += len(rows)
        session.connection().execute(_INSERT, numbered)
