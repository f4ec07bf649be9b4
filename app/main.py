"""Put the application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import resources

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from halfweave.service.protocol import VERSION

from . import operations
from .accounts import pages as account_pages
from .accounts import routes as accounts
from .aspects import routes as aspects
from .campaigns import archives, comparing, control
from .campaigns import pages as campaign_pages
from .campaigns import routes as campaigns
from .campaigns.ahead import draw_ahead
from .context import Context
from .devices import pages as device_pages
from .devices import routes as devices
from .editor import routes as editor
from .gate import BEARER, Gate
from .jobs import routes as jobs
from .kernels import routes as kernels
from .library import pages as library_pages
from .problems import API, Problem, answer_errors
from .sharing import routes as sharing
from .teams import pages as team_pages
from .teams import routes as teams


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    drawing = asyncio.create_task(draw_ahead(app.state.context))
    yield
    drawing.cancel()


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="Halfweave", version=VERSION, docs_url=None, redoc_url=None, redirect_slashes=False, lifespan=_lifespan
    )
    app.state.context = context
    app.add_middleware(Gate, context=context)
    answer_errors(app)

    refusal = {
        "description": "The place and the cause",
        "content": {"application/problem+json": {"schema": Problem.model_json_schema()}},
    }
    for feature in (campaigns, control, archives, sharing, kernels, aspects, teams, accounts, devices, jobs):
        app.include_router(feature.router, prefix=API, dependencies=[BEARER], responses={"4XX": refusal})
    for pages in (account_pages, campaign_pages, comparing, editor, library_pages, team_pages, device_pages):
        app.include_router(pages.router, include_in_schema=False)
    app.include_router(operations.router)

    for name, package in (
        ("report", "halfweave.report"),
        ("frontend", "halfweave.frontend"),
        ("docs", "fastapi_offline"),
    ):
        app.mount(f"/static/{name}", StaticFiles(directory=str(resources.files(package) / "static")))
    return app
