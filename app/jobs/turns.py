"""Hand campaigns to workers, fairly between teams, and take them back from workers that vanish."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, bindparam, delete, select, update
from sqlalchemy.orm import Session

from halfweave.core.devices import Device
from halfweave.service.protocol import Lease, Presence, queue_of

from ..accounts.tokens import LOCAL_WORKER
from ..campaigns.models import OPEN, Campaign, fits
from ..context import Context
from ..database import now
from ..devices.models import worker_id
from ..devices.service import Fleet
from ..metrics import JOBS_LOST
from ..settings import Settings
from ..teams.models import Team
from .models import Job

MOST_LOST_JOBS = 3
_HELD_UP_SECONDS = 4  # longer than a pause between sweeps, and a ring at a broker that does not answer

logger = logging.getLogger(__name__)

_OPEN = (
    select(Campaign.id, Campaign.team_id, Campaign.device_model, Campaign.device_wish, Campaign.turn_at)
    # A second worker is of use once the first has settled the device's model and measured the original.
    .add_columns(((Campaign.measured > 0) & (Campaign.revision > Campaign.crowded_at)).label("has_room"))
    .add_columns(Team.turn_at.label("team_turn_at"), Campaign.kind)
    .join(Team)
    .where(Campaign.state.in_(OPEN))
)
_RENEW = update(Job).where(Job.id == bindparam("job"))


def _next_for(device: Device, campaigns: Sequence[Row[Any]], fleet: Fleet) -> str | None:
    """The team with the fewest such devices at work comes first, and of equals the one that has waited longest."""
    jobs = Counter(job.campaign_id for job in fleet.jobs)
    fitting = [one for one in campaigns if fits(device, one.device_model, one.device_wish)]
    shares = Counter(one.team_id for one in fitting for _ in range(jobs[one.id]))
    chosen = min(
        (one for one in fitting if one.has_room or not jobs[one.id]),
        key=lambda one: (shares[one.team_id], one.team_turn_at, one.kind != "trial", jobs[one.id], one.turn_at),
        default=None,
    )
    return chosen and chosen.id


def ring_for_idle_workers(context: Context) -> None:
    with context.database.read() as session:
        fleet = Fleet(session)
        campaigns = session.execute(_OPEN).all() if fleet.idle else ()
        wanted = {device for device in set(fleet.idle.values()) if _next_for(device, campaigns, fleet)}
    for id_, device in fleet.idle.items():
        if device in wanted:
            context.doorbell.ring(queue_of(device), id_)


def claim(session: Session, settings: Settings, token_id: str, worker: Presence) -> Lease | None:
    id_ = worker_id(token_id, worker.name)
    # A worker does one job at a time, so it has forgotten this one: it was started again, or an answer got lost.
    if forgotten := session.scalar(select(Job).filter_by(worker_id=id_)):
        _take_back(session, forgotten)
    fleet, own = Fleet(session), worker.device
    if own is None or not (chosen := _next_for(own, session.execute(_OPEN).all(), fleet)):
        return None
    idle = sum(device.model == own.model for other, device in fleet.idle.items() if other != id_)
    campaign = session.get_one(Campaign, chosen)
    campaign.state = "running"
    job = Job(
        campaign_id=campaign.id, token_id=token_id, worker_id=id_, worker=worker.name, expires_at=_expiry(settings)
    )
    session.add(job)
    session.flush()
    logger.info("campaign=%s job=%s goes to the worker %r", campaign.id, job.id, worker.name)
    return Lease(
        id=job.id,
        campaign=campaign.id,
        file=campaign.file,
        files=campaign.files,
        worked=campaign.worked,
        seconds=settings.job_seconds,
        peers=idle + len(fleet.working_on(chosen)),
        expires_after=settings.lease_seconds,
        is_trial=campaign.kind == "trial",
    )


def _expiry(settings: Settings) -> datetime:
    """Of a lease that is renewed now."""
    return now() + timedelta(seconds=settings.lease_seconds)


def renew(session: Session, settings: Settings, job_id: str, **changes: Any) -> None:
    session.connection().execute(_RENEW, {"job": job_id, "expires_at": _expiry(settings), **changes})


def end_turn(session: Session, settings: Settings, job: Job, campaign: Campaign) -> None:
    """A team whose job ran over waits that much longer, so slow kernels gain no larger share."""
    overrun = max(now() - job.created_at - timedelta(seconds=settings.job_seconds), timedelta())
    team, earliest = session.get_one(Team, campaign.team_id), now() + overrun
    campaign.turn_at, team.turn_at = max(campaign.turn_at, earliest), max(team.turn_at, earliest)
    session.delete(job)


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
            session.execute(update(Job).values(expires_at=_expiry(context.settings)))
        # One at a time, since a campaign that fails takes its other jobs with it.
        while job := session.scalar(expired):
            _take_back(session, job)


def _drop(session: Session, job: Job) -> Campaign:
    campaign = session.get_one(Campaign, job.campaign_id)
    campaign.crowded_at = 0
    session.delete(job)
    return campaign


def _take_back(session: Session, job: Job) -> None:
    campaign = _drop(session, job)
    JOBS_LOST.inc()
    logger.warning("campaign=%s job=%s is lost with the worker %r", campaign.id, job.id, job.worker)
    # Workers that vanish together, as in a power cut, count once.
    if job.created_at >= campaign.lost_at:
        campaign.lost_jobs, campaign.lost_at = campaign.lost_jobs + 1, now()
    if campaign.state == "running" and campaign.lost_jobs >= MOST_LOST_JOBS:
        failure = f"its worker vanished {MOST_LOST_JOBS} times in a row without a result; the last was {job.worker}"
        fail(session, campaign, failure)


def fail(session: Session, campaign: Campaign, failure: str) -> None:
    campaign.state, campaign.failure = "failed", failure
    end_jobs(session, campaign)
    logger.warning("campaign=%s has failed: %r", campaign.id, failure)


def end_jobs(session: Session, campaign: Campaign) -> None:
    """Their workers hear of it at their next heartbeat, and end their runners."""
    session.flush()
    session.execute(delete(Job).filter_by(campaign_id=campaign.id))


def forget_local_job(context: Context) -> None:
    """When the server starts. Its last local worker has ended with it."""
    with context.database.write_even_if_full() as session:
        for job in session.scalars(select(Job).filter_by(token_id=LOCAL_WORKER)).all():
            _drop(session, job)
