"""The API's routes for workers: say that they are present, claim a job, and report on it."""

from contextlib import suppress
from datetime import timedelta

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from halfweave.core.errors import DiskFullError
from halfweave.service.protocol import VERSION, Lease, News, Presence, Report, Welcome

from ..auth.callers import WithCaller
from ..devices.service import note_presence
from ..models.base import now
from ..models.campaigns import Campaign
from ..models.devices import worker_id
from ..web.context import Context, WithContext
from .leases import held_job, renew
from .reports import record_report
from .scheduling import claim

router = APIRouter(prefix="/work", tags=["workers"])


def _check_compatible(context: Context, worker: Presence) -> None:
    if worker.version != VERSION:
        raise HTTPException(403, f"the server has Halfweave {VERSION}, and this worker {worker.version}")
    if worker.unconfined and context.needs_confinement:
        cause = f"this worker cannot confine kernels, and the server has no --allow-unconfined: {worker.unconfined}"
        raise HTTPException(403, cause)


@router.post("/presence")
def say_present(context: WithContext, caller: WithCaller, worker: Presence) -> Welcome:
    _check_compatible(context, worker)
    # A worker that starts while the disk is full has to be there once there is room.
    with suppress(DiskFullError), context.database.write_rows() as session:
        note_presence(session, worker_id(caller.token_id, worker.name), worker)
    return Welcome(broker_url=None if context.settings.broker_url else context.settings.broker)


@router.post("/jobs")
def claim_job(context: WithContext, caller: WithCaller, worker: Presence) -> Lease | None:
    """Get a lease on the campaign whose turn it is on this device, or null."""
    _check_compatible(context, worker)
    context.doorbell.answered(worker_id(caller.token_id, worker.name))
    with context.database.write() as session:
        return claim(session, context.settings, caller.token_id, worker)


@router.post("/jobs/{job}", response_model=News)
def report_on_job(context: WithContext, caller: WithCaller, job: str, report: Report) -> Response:
    """Store what the report holds, reserve what it wants, and renew the lease. 409 tells the worker to stop."""
    news = record_report(context, caller.token_id, job, report)
    # Not all defaults of the problem's summary are valid as input, so they are left out.
    return Response(news.model_dump_json(exclude_unset=True), media_type="application/json")


@router.post("/jobs/{job}/heartbeat", status_code=204)
def keep_job(context: WithContext, caller: WithCaller, job: str) -> None:
    """Renew the lease. 409 tells the worker to stop."""
    with context.database.read() as session:
        left = held_job(session, caller.token_id, job).expires_at - now()
    if left < timedelta(seconds=0.75 * context.settings.lease_seconds):
        with context.database.write_rows() as session:
            renew(session, context.settings, job)


@router.get("/jobs/{job}/files/{digest}", response_class=FileResponse)
def get_job_file(context: WithContext, caller: WithCaller, job: str, digest: str) -> FileResponse:
    """Download a file of the job's own campaign."""
    with context.database.read() as session:
        campaign = session.get(Campaign, held_job(session, caller.token_id, job).campaign_id)
    if campaign is None or digest not in campaign.files.values():
        raise HTTPException(404, "the job's campaign has no file of this hash")
    return FileResponse(context.blobs.path(digest), media_type="application/octet-stream")
