from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from halfweave.outline import Device
from halfweave.protocol import Presence

from ..campaigns.models import Campaign
from ..database import now
from .models import Worker

_REMEMBERED = timedelta(days=1)


def note_presence(session: Session, presence: Presence) -> None:
    description = presence.device.model_dump() if presence.device else None
    session.merge(Worker(name=presence.name, description=description, problem=presence.problem, seen_at=now()))
    session.execute(delete(Worker).where(Worker.seen_at < now() - _REMEMBERED))


def all_workers(session: Session) -> list[Worker]:
    return list(session.scalars(select(Worker).order_by(Worker.seen_at.desc())))


def devices_for(session: Session, campaign: Campaign) -> list[Device]:
    """Those of the present workers that could take the campaign."""
    devices = (worker.device for worker in all_workers(session) if worker.present)
    return [device for device in devices if device and campaign.fits(device)]


def awaited(session: Session, campaign: Campaign) -> str | None:
    """What a campaign waits for, if no worker can take it."""
    if devices_for(session, campaign):
        return None
    workers = all_workers(session)
    if workers and workers[0].problem:
        return f"Waiting for a worker that has a device. The worker {workers[0].name} says: {workers[0].problem}."
    wanted = campaign.device.model if campaign.device else campaign.device_wish
    if wanted:
        return f"Waiting for a worker with the device '{wanted}'."
    return "Waiting for a worker. `halfweave worker` starts one."
