"""The dashboard's pages about campaigns."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import HTMLResponse

from halfweave.report.pages import report_html, variant_html, view_of

from ..context import WithContext
from ..problems import API
from ..templates import page
from .routes import attachment, get_campaign
from .service import describe, find_campaign, find_variant, newest_first, results_of, variants_of

router = APIRouter()

_PAGE_SIZE = 50


@router.get("/")
def campaigns(context: WithContext, offset: Annotated[int, Query(ge=0, le=2**31)] = 0) -> Response:
    with context.database.begin() as session:
        listed = newest_first(session, _PAGE_SIZE + 1, offset)
    older = offset + _PAGE_SIZE if len(listed) > _PAGE_SIZE else None
    return page("campaigns.html", campaigns=listed[:_PAGE_SIZE], older=older)


@router.get("/new")
def new_campaign(context: WithContext) -> Response:
    return page("new.html", limit=context.settings.max_upload_mib)


@router.get("/campaigns/{id_}")
def campaign(context: WithContext, id_: str) -> Response:
    return page("campaign.html", campaign=get_campaign(context, id_))


@router.get("/campaigns/{id_}/view")
def view(context: WithContext, id_: str, known: int = -1) -> dict[str, Any]:
    """The page asks again and again, often on the processor that is being timed, so nothing is drawn twice."""
    with context.database.begin() as session:
        found = find_campaign(session, id_)
        described = describe(session, found)
        results = None if found.revision == known else results_of(session, found)
    return {"campaign": described, "revision": found.revision, "view": results and view_of(results)}


@router.get("/campaigns/{id_}/variants/{key}")
def variant(context: WithContext, id_: str, key: str) -> Response:
    with context.database.begin() as session:
        found = find_campaign(session, id_)
        results = results_of(session, found)
        stored, original = (find_variant(session, found, one) for one in (key, results.history.original_id))
    if stored is None or original is None:
        raise HTTPException(404, "the campaign has no variant of this id")
    links = {
        name: f"{API}/campaigns/{found.id}/variants/{key}/source?{urlencode({'file': name})}" for name in stored.sources
    }
    texts = (context.blobs.read_all(one.sources) for one in (original, stored))
    return HTMLResponse(variant_html(results, results.history.latest[key], next(texts), next(texts), links))


@router.get("/campaigns/{id_}/report")
def report(context: WithContext, id_: str) -> Response:
    with context.database.begin() as session:
        found = find_campaign(session, id_)
        results, variants = results_of(session, found), variants_of(session, found)
    sources = {variant.key: context.blobs.read_all(variant.sources) for variant in variants}
    return HTMLResponse(report_html(results, sources), headers=attachment(f"{found.name}.html"))
