"""Put the application together."""

from importlib import metadata, resources

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from halfweave.report.pages import plotly_script

from .accounts import pages as account_pages
from .aspects import routes as aspects
from .campaigns import pages as campaign_pages
from .campaigns import routes as campaigns
from .context import Context
from .devices import routes as devices
from .gate import Gate
from .jobs import routes as jobs
from .kernels import routes as kernels
from .problems import API, Problem, answer_errors


def create_app(context: Context) -> FastAPI:
    # The API's documentation comes with its own scripts: clusters are often offline.
    app: FastAPI = FastAPIOffline(title="Halfweave", version=metadata.version("halfweave"), redoc_url=None)
    app.state.context = context
    app.add_middleware(Gate, context=context)
    answer_errors(app)

    # The gate checks tokens. This only tells the OpenAPI document about them.
    bearer = Depends(HTTPBearer(auto_error=False))
    refusal = {
        "description": "The place and the cause",
        "content": {"application/problem+json": {"schema": Problem.model_json_schema()}},
    }
    api = APIRouter(prefix=API, dependencies=[bearer], responses={"4XX": refusal})
    for feature in (campaigns, kernels, aspects, devices, jobs):
        api.include_router(feature.router)
    app.include_router(api)
    for pages in (account_pages, campaign_pages):
        app.include_router(pages.router, include_in_schema=False)

    @app.get("/healthz", tags=["health"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/static/plotly.min.js", include_in_schema=False)
    def plotly() -> FileResponse:
        return FileResponse(plotly_script(), headers={"Cache-Control": "max-age=3600"})

    for name in ("report", "frontend"):
        app.mount(f"/static/{name}", StaticFiles(directory=str(resources.files(f"halfweave.{name}") / "static")))
    return app
