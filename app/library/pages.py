"""The pages that list stored kernels and aspects, and the page of one version with its diff."""

from itertools import groupby
from operator import attrgetter
from typing import TypeVar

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
from ..web.templates import render_page

router = APIRouter()

_SHOWN_BYTES = 2**18  # of a file; a diff of more can take minutes
_CAMPAIGNS = 200
_USES = {Kernel: Campaign.kernel_id, Aspect: Campaign.aspect_id}

KernelOrAspect = TypeVar("KernelOrAspect", Kernel, Aspect)


def _texts(context: Context, stored: Kernel | Aspect) -> dict[str, bytes | None]:
    """Gives the content of each file, or None for one that is too large to show."""
    if isinstance(stored, Aspect):
        return {stored.name: stored.text.encode()}
    paths = {name: context.blobs.path(digest) for name, digest in stored.files.items()}
    return {name: path.read_bytes() if path.stat().st_size <= _SHOWN_BYTES else None for name, path in paths.items()}


def _list_page(request: Request, context: Context, caller: Caller, model: type[KernelOrAspect]) -> Response:
    with context.database.read() as session:
        counted = select(_USES[model], func.count()).where(Campaign.team_id.in_(caller.roles)).group_by(_USES[model])
        uses = dict(session.execute(counted).all())
        teams = {team.id: team for team in teams_of(session, caller)}
        stored = list_versions(session, model, list(teams))
    name_and_team = attrgetter("name", "team_id")
    rows = []
    for _, group in groupby(sorted(stored, key=name_and_team), name_and_team):
        versions = list(group)
        campaigns = sum(uses.get(version.id, 0) for version in versions)
        rows.append((versions[-1], len(versions), campaigns))
    return render_page(request, "library.html", kind=model.__tablename__, rows=rows, teams=teams)


def _diff(before: dict[str, bytes | None], after: dict[str, bytes | None]) -> str | None:
    """Leaves out the files that are too large in either version."""
    old, new = {}, {}
    for name in before | after:
        old_text, new_text = before.get(name, b""), after.get(name, b"")
        if old_text is not None and new_text is not None:
            old[name], new[name] = old_text, new_text
    return diff_html(old, new)


def _version_page(
    request: Request, context: Context, caller: Caller, model: type[KernelOrAspect], id_: str, against: str | None
) -> Response:
    """Compares it with the version `against`, or else with the one before it."""
    with context.database.read() as session:
        stored = find_version(session, model, caller, id_, "viewer")
        versions = list_versions(session, model, [stored.team_id], stored.name)
        earlier = [version for version in versions if version.version < stored.version]
        other = earlier[-1] if earlier else None
        if against:
            other = find_version(session, model, caller, against, "viewer")
        uses_it = _USES[model].in_([version.id for version in versions])
        campaigns = newest_first(session, [stored.team_id], _CAMPAIGNS, 0, uses_it)
    texts = _texts(context, stored)
    return render_page(
        request,
        "version.html",
        kind=model.__tablename__,
        stored=stored,
        texts=texts,
        rank=caller.rank_in(stored.team_id),
        versions=versions,
        numbers={version.id: version.version for version in versions},
        other=other,
        diff=_diff(_texts(context, other), texts) if other else None,
        campaigns=campaigns,
    )


@router.get("/kernels")
def kernels_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    return _list_page(request, context, caller, Kernel)


@router.get("/aspects")
def aspects_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    return _list_page(request, context, caller, Aspect)


@router.get("/kernels/{kernel}")
def kernel_page(
    request: Request, context: WithContext, caller: WithCaller, kernel: str, against: str | None = None
) -> Response:
    return _version_page(request, context, caller, Kernel, kernel, against)


@router.get("/aspects/{aspect}")
def aspect_page(
    request: Request, context: WithContext, caller: WithCaller, aspect: str, against: str | None = None
) -> Response:
    return _version_page(request, context, caller, Aspect, aspect, against)
