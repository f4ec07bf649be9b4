"""Note which workers are present, and say what they are doing."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from sqlalchemy import Row, bindparam, delete, select, update
from sqlalchemy.orm import Session

from halfweave.backends.registry import USUAL_LANGUAGE, backend_for
from halfweave.core.devices import Device
from halfweave.service.protocol import Presence

from ..models.base import now
from ..models.campaigns import Needs
from ..models.devices import ABSENT_AFTER, Worker, device_of
from ..models.jobs import Job

_REMEMBERED = timedelta(days=1)
_PRESENT = select(Worker.id, Worker.description).where(Worker.seen_at > bindparam("since"))
_LATEST = select(Worker).order_by(Worker.seen_at.desc()).limit(1)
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
        return self._session.scalar(_LATEST)

    @cached_property
    def _latest_with_problem(self) -> Worker | None:
        return self._session.scalar(_LATEST.where(Worker.problem.is_not(None)))

    def working_on(self, campaign_id: str) -> list[str]:
        return sorted(self._workers_of.get(campaign_id, ()))

    def suits(self, device: Device, needs: Needs) -> bool:
        """An emulator leaves a campaign to a GPU that is present and could take it, however busy that is."""
        if not needs.are_met_by(device):
            return False
        return not (device.emulated and any(needs.are_met_by(other) for other in self._hardware))

    @cached_property
    def _hardware(self) -> list[Device]:
        return [device for device in self.devices.values() if not device.emulated]

    def can_take(self, needs: Needs) -> bool:
        return any(needs.are_met_by(device) for device in self.devices.values())

    def why_waiting(self, campaign_id: str, needs: Needs) -> str | None:
        """Says what an open campaign waits for, if anything."""
        if campaign_id in self._workers_of or any(self.suits(device, needs) for device in self.idle.values()):
            return None
        if self.can_take(needs):
            return "Waiting for its turn: the workers that could take it are busy."
        title = backend_for(needs.language).title
        present = sorted({device.model for device in self.devices.values() if needs.language in device.languages})
        # While the workers for other languages are present, one of those is always the latest.
        complaint = _complaint(self._latest_with_problem if self.devices else self._latest)
        if wanted := needs.model or needs.wish:
            if present:
                return f"Waiting for a worker with the device '{wanted}'. Those present have: {'; '.join(present)}."
            return f"Waiting for a worker that runs {title} on the device '{wanted}'.{complaint}"
        if self.devices or needs.language != USUAL_LANGUAGE:
            remedy = f" `halfweave worker --language {needs.language}` starts one."
            return f"Waiting for a worker that runs {title}.{complaint or remedy}"
        if complaint:
            return f"Waiting for a worker that has a device.{complaint}"
        return "Waiting for a worker. `halfweave worker` starts one."


def _complaint(worker: Worker | None) -> str:
    return f" The worker {worker.name} says: {worker.problem}." if worker and worker.problem else ""
