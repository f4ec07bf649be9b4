import io
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path
from fastapi.responses import FileResponse

from halfweave.protocol import Lease, Presence, Report, Welcome

from ..context import WithContext
from ..devices.service import note_presence
from . import service

router = APIRouter(prefix="/work", tags=["workers"])

_ENDED = "this job has ended"


@router.post("/presence")
def say_present(context: WithContext, presence: Presence) -> Welcome:
    with context.database.begin() as session:
        note_presence(session, presence)
    return Welcome(broker_url=None if context.settings.broker_url else context.settings.broker)


@router.post("/jobs")
def claim_job(context: WithContext, worker: Presence) -> Lease | None:
    """A lease on the campaign that has waited longest for this device, or null."""
    with context.database.begin() as session:
        return service.claim(session, context.settings, worker)


@router.post("/jobs/{job}", status_code=204)
def report_on_job(context: WithContext, job: str, report: Report) -> None:
    """Renew the lease, and store what the report holds. 409 tells the worker to stop."""
    sources = [
        {name: context.blobs.put(io.BytesIO(text.encode("latin-1", "replace"))) for name, text in one.sources.items()}
        for one in report.measured
    ]
    with context.database.begin() as session:
        held = service.record(session, context.settings, job, report, sources)
    if not held:
        raise HTTPException(409, _ENDED)


@router.get("/jobs/{job}/history")
def get_history(context: WithContext, job: str) -> list[dict[str, Any]]:
    """The measurements of the job's campaign, in the order of their first ones."""
    with context.database.begin() as session:
        if (history := service.history(session, job)) is None:
            raise HTTPException(409, _ENDED)
        return history


@router.get("/files/{digest}", response_class=FileResponse)
def get_file(context: WithContext, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]) -> FileResponse:
    if not (path := context.blobs.path(digest)).is_file():
        raise HTTPException(404, "there is no file of this hash")
    return FileResponse(path, media_type="application/octet-stream")
