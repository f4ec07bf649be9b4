"""Renew and end jobs, and take them back from workers that vanish."""

import logging
import time
from datetime import datetime, timedelta
from typing import Any

from fastapi import HTTPException
from prometheus_client import Counter
from sqlalchemy import Row, bindparam, delete, select, update
from sqlalchemy.orm import Session

from ..auth.tokens import LOCAL_WORKER
from ..models.base import now
from ..models.campaigns import Campaign
from ..models.jobs import Job
from ..settings import Settings
from ..web.context import Context

MOST_LOST_JOBS = 3
_HELD_UP_SECONDS = 4  # longer than a pause between sweeps, and a ring at a broker that does not answer
_JOBS_LOST = Counter("halfweave_jobs_lost", "Jobs that were taken back from a worker that vanished")

logger = logging.getLogger(__name__)

_HELD = (
    select(Job.id, Job.campaign_id, Job.worker, Job.reserved, Job.last_report, Job.expires_at)
    .add_columns(Campaign.team_id, Campaign.device_model, Campaign.revision, Campaign.worked, Campaign.kind)
    .join_from(Job, Campaign)
    .where(Job.id == bindparam("job"), Job.token_id == bindparam("token"))
)
_LOCKED = _HELD.with_for_update(key_share=True)
_RENEW = update(Job).where(Job.id == bindparam("job"))


HeldJob = Row[*tuple[Any, ...]]  # with the columns of _HELD


def held_job(session: Session, token_id: str, job_id: str, *, locked: bool = False) -> HeldJob:
    """Finds a job of this token, with the columns of its campaign that a report needs."""
    query = _LOCKED if locked else _HELD
    job = session.connection().execute(query, {"job": job_id, "token": token_id}).first()
    if job is None:
        raise HTTPException(409, "this job has ended")
    return job


def lease_expiry(settings: Settings) -> datetime:
    """The time at which a lease ends that is renewed now."""
    return now() + timedelta(seconds=settings.lease_seconds)


def renew(session: Session, settings: Settings, job_id: str, **changes: Any) -> None:
    session.connection().execute(_RENEW, {"job": job_id, "expires_at": lease_expiry(settings), **changes})


def take_back_expired(context: Context, last_swept: float) -> None:
    """`last_swept` is by the monotonic clock.

    What holds up the sweeps, such as a backup, a database that is down or a full disk, holds up the workers'
    heartbeats too. That is no one's fault, so every lease then starts anew.
    """

    def is_held_up() -> bool:
        return time.monotonic() - last_swept > _HELD_UP_SECONDS or context.database.was_full_just_now

    expired = select(Job).where(Job.expires_at < now()).limit(1)
    # This waits for whatever heartbeats wait for.
    with context.database.write_rows() as session:
        if session.scalar(expired) is None and not is_held_up():
            return
    with context.database.write() as session:
        if is_held_up():
            session.execute(update(Job).values(expires_at=lease_expiry(context.settings)))
        # One at a time, since a campaign that fails takes its other jobs with it.
        while job := session.scalar(expired):
            take_back(session, job)


def _drop(session: Session, job: Job) -> Campaign:
    campaign = session.get_one(Campaign, job.campaign_id)
    campaign.crowded_at = 0
    session.delete(job)
    return campaign


def take_back(session: Session, job: Job) -> None:
    campaign = _drop(session, job)
    _JOBS_LOST.inc()
    logger.warning("campaign=%s job=%s is lost with the worker %r", campaign.id, job.id, job.worker)
    # Workers that vanish together, as in a power cut, count once.
    if job.created_at >= campaign.lost_at:
        campaign.lost_jobs += 1
        campaign.lost_at = now()
    if campaign.state == "running" and campaign.lost_jobs >= MOST_LOST_JOBS:
        failure = f"its worker vanished {MOST_LOST_JOBS} times in a row without a result; the last was {job.worker}"
        fail_campaign(session, campaign, failure)


def fail_campaign(session: Session, campaign: Campaign, failure: str) -> None:
    campaign.state, campaign.failure = "failed", failure
    end_jobs(session, campaign)
    logger.warning("campaign=%s has failed: %r", campaign.id, failure)


def end_jobs(session: Session, campaign: Campaign) -> None:
    """Their workers hear of it at their next heartbeat, and end their runners."""
    session.flush()
    session.execute(delete(Job).filter_by(campaign_id=campaign.id))


def forget_local_job(context: Context) -> None:
    """Call it when the server starts: its last local worker has ended with it."""
    with context.database.write_even_if_full() as session:
        for job in session.scalars(select(Job).filter_by(token_id=LOCAL_WORKER)).all():
            _drop(session, job)
