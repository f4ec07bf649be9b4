"""The routes for those who run the server, and the API's own page."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy import select

from halfweave.report.pages import plotly_script

from ..auth.callers import WithCaller
from ..web.context import WithContext
from ..web.errors import DISK_FULL
from ..web.gate import BEARER
from ..web.templates import render_page
from .metrics import exposition

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def health(context: WithContext) -> dict[str, str]:
    """The answer is 503 while the database cannot be reached, and 507 while a disk is full."""
    with context.database.read() as session:
        session.execute(select(1))
    if context.is_disk_full:
        raise HTTPException(507, DISK_FULL)
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, dependencies=[BEARER])
def metrics(context: WithContext, caller: WithCaller) -> Response:
    """Prometheus reads this, with HALFWEAVE_METRICS_TOKEN or an administrator's token."""
    if caller.kind != "metrics":
        caller.require_administrator()
    with context.database.read() as session:
        return Response(exposition(session), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/docs", include_in_schema=False)
def docs(request: Request) -> Response:
    # FastAPI's own page has an inline script, and loads the rest from elsewhere.
    return render_page(request, "docs.html")


@router.get("/static/plotly.min.js", include_in_schema=False)
def plotly() -> FileResponse:
    return FileResponse(plotly_script(), headers={"Cache-Control": "max-age=3600"})
