"""Hand campaigns to workers, fairly between teams."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from halfweave.core.devices import Device
from halfweave.service.protocol import Lease, Presence, queue_of

from ..devices.service import Fleet
from ..models.base import now
from ..models.campaigns import OPEN, Campaign, Needs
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
    .add_columns(Team.turn_at.label("team_turn_at"), Campaign.kind, Campaign.list_figures)
    .join(Team)
    .where(Campaign.state.in_(OPEN))
)


def _needs_of(campaign: Row[Any]) -> Needs:
    return Needs.of(campaign.list_figures, campaign.device_model, campaign.device_wish)


def languages_waited_for(session: Session, fleet: Fleet) -> set[str]:
    """Those of the open campaigns that no present worker can take."""
    return {needs.language for needs in map(_needs_of, session.execute(_OPEN)) if not fleet.can_take(needs)}


def _next_for(device: Device, campaigns: Sequence[Row[Any]], fleet: Fleet) -> str | None:
    """The team with the fewest such devices at work comes first, and of equals the one that has waited longest."""
    jobs_of_campaign = Counter(job.campaign_id for job in fleet.jobs)
    fitting = [campaign for campaign in campaigns if fleet.suits(device, _needs_of(campaign))]
    jobs_of_team = Counter[str]()
    for campaign in fitting:
        jobs_of_team[campaign.team_id] += jobs_of_campaign[campaign.id]

    def priority(campaign: Row[Any]) -> tuple[int, datetime, bool, int, datetime]:
        return (
            jobs_of_team[campaign.team_id],
            campaign.team_turn_at,
            campaign.kind != "trial",
            jobs_of_campaign[campaign.id],
            campaign.turn_at,
        )

    candidates = [campaign for campaign in fitting if campaign.has_room or not jobs_of_campaign[campaign.id]]
    return str(min(candidates, key=priority).id) if candidates else None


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
    if worker.device is None:
        return None
    fleet = Fleet(session)
    chosen = _next_for(worker.device, session.execute(_OPEN).all(), fleet)
    if chosen is None:
        return None
    idle_peers = sum(device.model == worker.device.model for other, device in fleet.idle.items() if other != id_)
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
        peers=idle_peers + len(fleet.working_on(chosen)),
        expires_after=settings.lease_seconds,
        is_trial=campaign.kind == "trial",
    )


def end_turn(session: Session, settings: Settings, job: Job, campaign: Campaign) -> None:
    """A team whose job ran over waits that much longer, so slow kernels gain no larger share."""
    overrun = max(now() - job.created_at - timedelta(seconds=settings.job_seconds), timedelta())
    team = session.get_one(Team, campaign.team_id)
    earliest = now() + overrun
    campaign.turn_at = max(campaign.turn_at, earliest)
    team.turn_at = max(team.turn_at, earliest)
    session.delete(job)
