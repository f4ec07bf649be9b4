"""Note which workers are present, and say what they are doing."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from sqlalchemy import Row, bindparam, delete, select, update
from sqlalchemy.orm import Session

from halfweave.core.devices import Device
from halfweave.service.protocol import Presence

from ..models.base import now
from ..models.campaigns import fits
from ..models.devices import ABSENT_AFTER, Worker, device_of
from ..models.jobs import Job

_REMEMBERED = timedelta(days=1)
_PRESENT = select(Worker.id, Worker.description).where(Worker.seen_at > bindparam("since"))
_SEEN = update(Worker).where(Worker.id == bindparam("worker"))
_JOBS = select(Job.campaign_id, Job.worker_id, Job.worker)


def note_presence(session: Session, id_: str, presence: Presence) -> None:
    description = presence.device.model_dump_json() if presence.device else None
    columns = {
        "description": description,
        "problem": presence.problem,
        "unconfined": presence.unconfined,
        "seen_at": now(),
    }
    if not session.connection().execute(_SEEN, {"worker": id_, **columns}).rowcount:
        session.execute(delete(Worker).where(Worker.seen_at < now() - _REMEMBERED))
        session.add(Worker(id=id_, name=presence.name, **columns))


def all_workers(session: Session) -> Sequence[Worker]:
    return session.scalars(select(Worker).order_by(Worker.name)).all()


class Fleet:
    """The workers and their jobs, each read when it is first needed."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @cached_property
    def devices(self) -> dict[str, Device]:
        """The devices of the workers that are present, by the worker's id."""
        rows = self._session.connection().execute(_PRESENT, {"since": now() - ABSENT_AFTER}).all()
        return {id_: device_of(description) for id_, description in rows if description}

    @cached_property
    def jobs(self) -> Sequence[Row[str, str, str]]:
        return self._session.connection().execute(_JOBS).all()

    @cached_property
    def idle(self) -> dict[str, Device]:
        busy = {job.worker_id for job in self.jobs}
        return {id_: device for id_, device in self.devices.items() if id_ not in busy}

    @cached_property
    def _workers_of(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for job in self.jobs:
            names.setdefault(job.campaign_id, []).append(job.worker)
        return names

    @cached_property
    def _latest(self) -> Worker | None:
        return self._session.scalar(select(Worker).order_by(Worker.seen_at.desc()).limit(1))

    def working_on(self, campaign_id: str) -> list[str]:
        return sorted(self._workers_of.get(campaign_id, ()))

    def why_waiting(self, campaign_id: str, model: str | None, wish: str | None) -> str | None:
        """Says what an open campaign waits for, if anything."""

        def fits_any(devices: dict[str, Device]) -> bool:
            return any(fits(device, model, wish) for device in devices.values())

        if campaign_id in self._workers_of or fits_any(self.idle):
            return None
        if fits_any(self.devices):
            return "Waiting for its turn: the workers that could take it are busy."
        latest = self._latest
        complaint = f" The worker {latest.name} says: {latest.problem}." if latest and latest.problem else ""
        if wanted := model or wish:
            if present := sorted({device.model for device in self.devices.values()}):
                return f"Waiting for a worker with the device '{wanted}'. Those present have: {'; '.join(present)}."
            return f"Waiting for a worker with the device '{wanted}'.{complaint}"
        if complaint:
            return f"Waiting for a worker that has a device.{complaint}"
        return "Waiting for a worker. `halfweave worker` starts one."
