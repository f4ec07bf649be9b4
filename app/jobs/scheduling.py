"""Hand campaigns to workers, fairly between teams."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from halfweave.core.devices import Device
from halfweave.service.protocol import Lease, Presence, queue_of

from ..devices.service import Fleet
from ..models.base import now
from ..models.campaigns import OPEN, Campaign, fits
from ..models.devices import worker_id
from ..models.jobs import Job
from ..models.teams import Team
from ..settings import Settings
from ..web.context import Context
from .leases import lease_expiry, take_back

logger = logging.getLogger(__name__)

_OPEN = (
    select(Campaign.id, Campaign.team_id, Campaign.device_model, Campaign.device_wish, Campaign.turn_at)
    # A second worker is of use once the first has settled the device's model and measured the original.
    .add_columns(((Campaign.measured > 0) & (Campaign.revision > Campaign.crowded_at)).label("has_room"))
    .add_columns(Team.turn_at.label("team_turn_at"), Campaign.kind)
    .join(Team)
    .where(Campaign.state.in_(OPEN))
)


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
        take_back(session, forgotten)
    fleet, own = Fleet(session), worker.device
    if own is None or not (chosen := _next_for(own, session.execute(_OPEN).all(), fleet)):
        return None
    idle = sum(device.model == own.model for other, device in fleet.idle.items() if other != id_)
    campaign = session.get_one(Campaign, chosen)
    campaign.state = "running"
    job = Job(
        campaign_id=campaign.id, token_id=token_id, worker_id=id_, worker=worker.name, expires_at=lease_expiry(settings)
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


def end_turn(session: Session, settings: Settings, job: Job, campaign: Campaign) -> None:
    """A team whose job ran over waits that much longer, so slow kernels gain no larger share."""
    overrun = max(now() - job.created_at - timedelta(seconds=settings.job_seconds), timedelta())
    team, earliest = session.get_one(Team, campaign.team_id), now() + overrun
    campaign.turn_at, team.turn_at = max(campaign.turn_at, earliest), max(team.turn_at, earliest)
    session.delete(job)
