"""Put the application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import resources

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from halfweave.service.protocol import VERSION

from .accounts.pages import router as accounts_pages
from .accounts.routes import router as accounts_routes
from .archives.routes import router as archives_routes
from .aspects.routes import router as aspects_routes
from .campaigns.pages import router as campaigns_pages
from .campaigns.routes import router as campaigns_routes
from .comparison.pages import router as comparison_pages
from .devices.pages import router as devices_pages
from .devices.routes import router as devices_routes
from .editor.pages import router as editor_pages
from .jobs.routes import router as jobs_routes
from .kernels.routes import router as kernels_routes
from .library.pages import router as library_pages
from .manual.pages import router as manual_pages
from .operations.routes import router as operations_routes
from .rendering.prerender import prerender
from .results.pages import router as results_pages
from .results.routes import router as results_routes
from .sharing.routes import router as sharing_routes
from .teams.pages import router as teams_pages
from .teams.routes import router as teams_routes
from .web.context import Context
from .web.errors import API, ProblemDetails, add_error_handlers
from .web.gate import BEARER, Gate

_API_ROUTERS = (
    campaigns_routes,
    results_routes,
    archives_routes,
    sharing_routes,
    kernels_routes,
    aspects_routes,
    teams_routes,
    accounts_routes,
    devices_routes,
    jobs_routes,
)
_PAGE_ROUTERS = (
    accounts_pages,
    campaigns_pages,
    results_pages,
    comparison_pages,
    editor_pages,
    library_pages,
    teams_pages,
    devices_pages,
    manual_pages,
)
_STATIC_PACKAGES = {"report": "halfweave.report", "frontend": "halfweave.frontend", "docs": "fastapi_offline"}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    context: Context = app.state.context
    prerendering = asyncio.create_task(prerender(context.database, context.renderer))
    yield
    prerendering.cancel()


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="Halfweave", version=VERSION, docs_url=None, redoc_url=None, redirect_slashes=False, lifespan=_lifespan
    )
    app.state.context = context
    app.add_middleware(Gate, context=context)
    add_error_handlers(app)

    client_error = {
        "description": "The place and the cause",
        "content": {"application/problem+json": {"schema": ProblemDetails.model_json_schema()}},
    }
    for router in _API_ROUTERS:
        app.include_router(router, prefix=API, dependencies=[BEARER], responses={"4XX": client_error})
    for router in _PAGE_ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.include_router(operations_routes)

    for name, package in _STATIC_PACKAGES.items():
        app.mount(f"/static/{name}", StaticFiles(directory=str(resources.files(package) / "static")))
    return app
