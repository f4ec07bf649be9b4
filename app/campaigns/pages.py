"""The dashboard's front page, which lists campaigns."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from ..auth.callers import WithCaller
from ..models.campaigns import STATES
from ..teams.service import teams_of, visible_teams
from ..web.context import WithContext
from ..web.templates import render_page
from .examples import examples
from .filters import Filters
from .service import newest_first

router = APIRouter()

_PAGE_SIZE = 50


@router.get("/")
def campaigns_page(
    request: Request, context: WithContext, caller: WithCaller, wanted: Annotated[Filters, Query()]
) -> Response:
    with context.database.read() as session:
        team_ids = visible_teams(session, caller, wanted.team)
        campaigns = newest_first(session, team_ids, _PAGE_SIZE + 1, wanted.offset, *wanted.conditions())
        teams = teams_of(session, caller) if len(caller.roles) > 1 else ()
    given = wanted.model_dump(exclude_defaults=True)
    older = urlencode(given | {"offset": wanted.offset + _PAGE_SIZE}) if len(campaigns) > _PAGE_SIZE else None
    return render_page(
        request,
        "campaigns.html",
        campaigns=campaigns[:_PAGE_SIZE],
        older=older,
        wanted=wanted,
        is_filtered=bool(given),
        teams=teams,
        states=STATES,
        examples=examples(),
    )
