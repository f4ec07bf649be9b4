from fastapi import APIRouter, Request, Response

from ..auth.callers import WithCaller
from ..web.context import WithContext
from ..web.templates import page
from .routes import list_invitations, list_members, list_teams

router = APIRouter()


@router.get("/teams")
def teams_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    teams = [
        (
            team,
            list_members(context, caller, team.id),
            list_invitations(context, caller, team.id) if team.role == "owner" else (),
        )
        for team in list_teams(context, caller)
    ]
    return page(request, "teams.html", teams=teams)
