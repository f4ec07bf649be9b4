"""The API's routes for teams, their members and their invitations."""

from collections.abc import Sequence

from fastapi import APIRouter, HTTPException, Request
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ..auth import tokens
from ..auth.callers import WithCaller
from ..auth.names import user_named
from ..auth.schemas import NewToken, TokenOut
from ..models.accounts import User
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..models.teams import Membership, Team
from ..schemas import checked_name
from ..web.context import WithContext
from .schemas import InvitationIn, MemberOut, NewTeam, RoleIn, TeamIn, TeamOut
from .service import add_team, find_team, free_name, set_default_team, set_role, teams_of

router = APIRouter(prefix="/teams", tags=["teams"])


def _member(session: Session, team: Team, name: str) -> User:
    user = user_named(session, name)
    if user is None or session.get(Membership, (team.id, user.id)) is None:
        raise HTTPException(404, "the team has no one of this name")
    return user


@router.get("")
def list_teams(context: WithContext, caller: WithCaller) -> list[TeamOut]:
    """List the teams that you are in."""
    with context.database.read() as session:
        return teams_of(session, caller)


@router.post("", status_code=201)
def create_team(context: WithContext, caller: WithCaller, body: NewTeam) -> TeamOut:
    """Only administrators may, since each team gets its share of the devices. You become its owner."""
    caller.require_administrator()
    with context.database.write() as session:
        team = add_team(session, body.name, str(caller.user_id))
        if body.make_default:
            set_default_team(session, str(caller.user_id), team.id)
    is_default = body.make_default or caller.default_team_id is None
    return TeamOut(id=team.id, name=team.name, role="owner", is_default=is_default)


@router.patch("/{team}", status_code=204)
def rename_team(context: WithContext, caller: WithCaller, team: str, body: TeamIn) -> None:
    with context.database.write() as session:
        found = find_team(session, caller, team, "owner")
        if body.name.strip() != found.name:
            found.name = free_name(session, body.name)


@router.delete("/{team}", status_code=204)
def delete_team(context: WithContext, caller: WithCaller, team: str) -> None:
    """Delete a team, with its kernels and aspects. Its campaigns have to be deleted first."""
    with context.database.write_even_if_full(many_rows=True) as session:
        found = find_team(session, caller, team, "owner")
        trials = session.scalars(
            delete(Campaign).filter_by(team_id=found.id, kind="trial").returning(Campaign.files)
        ).all()
        if session.scalar(select(Campaign.id).filter_by(team_id=found.id).limit(1)):
            raise HTTPException(409, "the team still has campaigns; delete them first")
        kernels = session.scalars(select(Kernel.files).filter_by(team_id=found.id)).all()
        session.delete(found)
    context.files.remove_unreferenced(digest for files in (*kernels, *trials) for digest in files.values())


@router.get("/{team}/members")
def list_members(context: WithContext, caller: WithCaller, team: str) -> list[MemberOut]:
    with context.database.read() as session:
        found = find_team(session, caller, team, "viewer")
        query = select(User.name, User.is_disabled, Membership.role).join(Membership).filter_by(team_id=found.id)
        return list(map(MemberOut.model_validate, session.execute(query.order_by(User.name))))


@router.put("/{team}/members/{user}", status_code=204)
def change_role(context: WithContext, caller: WithCaller, team: str, user: str, body: RoleIn) -> None:
    with context.database.write() as session:
        found = find_team(session, caller, team, "owner")
        set_role(session, found, _member(session, found, user).id, body.role)


@router.delete("/{team}/members/{user}", status_code=204)
def remove_member(context: WithContext, caller: WithCaller, team: str, user: str) -> None:
    """Anyone may leave. The invitations and links that they made stop working."""
    with context.database.write_even_if_full() as session:
        found = find_team(session, caller, team, "viewer")
        member = _member(session, found, user)
        if member.id != caller.user_id:
            caller.require("owner", found.id, "team")
        set_role(session, found, member.id, None)


@router.post("/{team}/invitations", status_code=201)
def invite(context: WithContext, caller: WithCaller, request: Request, team: str, body: InvitationIn) -> NewToken:
    """Make a link that lets one person join, and make an account if they have none."""
    with context.database.write() as session:
        return tokens.issue(
            session,
            "invitation",
            body.days,
            prefix=f"{context.address(request)}/join?token=",
            team_id=find_team(session, caller, team, "owner").id,
            user_id=caller.user_id,
            role=body.role,
            name=checked_name(body.name) if body.name else "",
        )


@router.get("/{team}/invitations")
def list_invitations(context: WithContext, caller: WithCaller, team: str) -> Sequence[TokenOut]:
    with context.database.read() as session:
        return tokens.listed(session, "invitation", team_id=find_team(session, caller, team, "owner").id)


@router.delete("/{team}/invitations/{invitation}", status_code=204)
def revoke_invitation(context: WithContext, caller: WithCaller, team: str, invitation: str) -> None:
    with context.database.write_even_if_full() as session:
        tokens.revoke(session, "invitation", id=invitation, team_id=find_team(session, caller, team, "owner").id)
