"""The page that lists a person's teams, with their members and invitations."""

from fastapi import APIRouter, Request, Response

from ..auth.callers import WithCaller
from ..web.context import WithContext
from ..web.templates import render_page
from .routes import list_invitations, list_members, list_teams

router = APIRouter()


@router.get("/teams")
def teams_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    teams = []
    for team in list_teams(context, caller):
        members = list_members(context, caller, team.id)
        invitations = list_invitations(context, caller, team.id) if team.role == "owner" else ()
        teams.append((team, members, invitations))
    return render_page(request, "teams.html", teams=teams)
