from collections.abc import Sequence
from itertools import groupby
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select

from halfweave.report.sources import diff_html

from ..auth.callers import Caller, WithCaller
from ..campaigns.service import newest_first
from ..models.aspects import Aspect
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..teams.service import teams_of
from ..versions.service import find_version, list_versions
from ..web.context import Context, WithContext
from ..web.templates import page

router = APIRouter()

_SHOWN_BYTES = 2**18  # of a file; a diff of more can take minutes
_CAMPAIGNS = 200
_USES = {Kernel: Campaign.kernel_id, Aspect: Campaign.aspect_id}

Model = type[Kernel] | type[Aspect]


def _texts(context: Context, stored: Kernel | Aspect) -> dict[str, bytes | None]:
    """None for a file that is too large to show."""
    if isinstance(stored, Aspect):
        return {stored.name: stored.text.encode()}
    paths = {name: context.blobs.path(digest) for name, digest in stored.files.items()}
    return {name: path.read_bytes() if path.stat().st_size <= _SHOWN_BYTES else None for name, path in paths.items()}


def _shelf(request: Request, context: Context, caller: Caller, model: Model) -> Response:
    with context.database.read() as session:
        counted = select(_USES[model], func.count()).where(Campaign.team_id.in_(caller.roles)).group_by(_USES[model])
        uses = dict(session.execute(counted).all())
        teams = {team.id: team for team in teams_of(session, caller)}
        every: Sequence[Any] = sorted(
            list_versions(session, model, list(teams)), key=lambda one: (one.name, one.team_id)
        )
    groups = [list(versions) for _, versions in groupby(every, lambda one: (one.name, one.team_id))]
    rows = [(versions[-1], len(versions), sum(uses.get(one.id, 0) for one in versions)) for versions in groups]
    return page(request, "library.html", kind=model.__tablename__, rows=rows, teams=teams)


def _version(
    request: Request, context: Context, caller: Caller, model: Model, id_: str, against: str | None
) -> Response:
    with context.database.read() as session:
        stored = find_version(session, model, caller, id_, "viewer")
        versions = list_versions(session, model, [stored.team_id], stored.name)
        earlier = [one for one in versions if one.version < stored.version]
        other = find_version(session, model, caller, against, "viewer") if against else earlier[-1] if earlier else None
        used = _USES[model].in_([one.id for one in versions])
        campaigns = newest_first(session, [stored.team_id], _CAMPAIGNS, 0, used)
    texts, before = _texts(context, stored), _texts(context, other) if other else {}
    shown = [name for name in before | texts if None not in (before.get(name, b""), texts.get(name, b""))]
    old, new = ({name: side.get(name) or b"" for name in shown} for side in (before, texts))
    values = {"versions": versions, "other": other, "diff": other and diff_html(old, new), "campaigns": campaigns}
    rank, numbers = caller.rank_in(stored.team_id), {one.id: one.version for one in versions}
    return page(
        request,
        "version.html",
        kind=model.__tablename__,
        stored=stored,
        texts=texts,
        rank=rank,
        numbers=numbers,
        **values,
    )


@router.get("/kernels")
def kernels_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    return _shelf(request, context, caller, Kernel)


@router.get("/aspects")
def aspects_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    return _shelf(request, context, caller, Aspect)


@router.get("/kernels/{kernel}")
def kernel_page(
    request: Request, context: WithContext, caller: WithCaller, kernel: str, against: str | None = None
) -> Response:
    return _version(request, context, caller, Kernel, kernel, against)


@router.get("/aspects/{aspect}")
def aspect_page(
    request: Request, context: WithContext, caller: WithCaller, aspect: str, against: str | None = None
) -> Response:
    return _version(request, context, caller, Aspect, aspect, against)
