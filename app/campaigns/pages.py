"""The dashboard's front page, which lists campaigns."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from ..auth.callers import WithCaller
from ..models.campaigns import STATES
from ..teams.service import teams_of, visible_teams, writable_teams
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
        # Someone who can submit to several teams is asked, once, which of them is their default.
        has_picked = caller.picked_team_id == caller.default_team_id
        teams_to_pick_from = [] if has_picked or not teams else writable_teams(session, caller)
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
        teams_to_pick_from=teams_to_pick_from,
        states=STATES,
        examples=examples(),
    )
