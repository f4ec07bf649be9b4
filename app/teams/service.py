"""Find the teams that a caller may use, make teams, and change roles in them."""

from fastapi import HTTPException
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError

from ..auth.callers import NO_MEMBER, Caller
from ..models.accounts import Token
from ..models.teams import Membership, Rank, Role, Team
from ..schemas import checked_name
from .schemas import TeamOut


def teams_of(session: Session, caller: Caller) -> list[TeamOut]:
    names = {team.id: team.name for team in session.scalars(select(Team).where(Team.id.in_(caller.roles)))}
    return [TeamOut(id=id_, name=names[id_], role=role) for id_, role in caller.roles.items() if id_ in names]


def team_named(session: Session, reference: str) -> Team | None:
    """Finds it by its id or its name."""
    return session.get(Team, reference) or session.scalar(select(Team).where(Team.name == reference.strip()))


def find_team(session: Session, caller: Caller, reference: str, rank: Rank) -> Team:
    team = team_named(session, reference)
    if team is None or team.id not in caller.roles:
        raise HTTPException(404, "you are in no team of this name or id")
    caller.require(rank, team.id, "team")
    return team


def destination_team(session: Session, caller: Caller, reference: str | None) -> str:
    """The id of the team that gets an upload: the one named, or else the first that the caller joined to work in."""
    if reference:
        return find_team(session, caller, reference, "member").id
    for team_id in caller.roles:
        if caller.is_at_least("member", team_id):
            return team_id
    raise HTTPException(403, NO_MEMBER)


def visible_teams(session: Session, caller: Caller, reference: str | None) -> list[str]:
    return [find_team(session, caller, reference, "viewer").id] if reference else list(caller.roles)


def free_name(session: Session, name: str) -> str:
    name = checked_name(name)
    if team_named(session, name):
        raise InputError(f"there is a team '{name}' already", "name")
    return name


def add_team(session: Session, name: str, owner_id: str) -> Team:
    team = Team(name=free_name(session, name))
    session.add(team)
    session.flush()
    set_role(session, team, owner_id, "owner")
    return team


def set_role(session: Session, team: Team, user_id: str, role: Role | None) -> None:
    """None removes the user. What they handed out ends with their right to do so, or it would let them back in."""
    owners = session.scalars(select(Membership.user_id).filter_by(team_id=team.id, role="owner")).all()
    if role != "owner" and list(owners) == [user_id]:
        raise InputError("a team needs an owner; make someone else one first", "role")
    if role:
        session.merge(Membership(team_id=team.id, user_id=user_id, role=role))
    else:
        session.execute(delete(Membership).filter_by(team_id=team.id, user_id=user_id))
    lapsed = []
    if role != "owner":
        lapsed.append("invitation")
    if role not in ("owner", "member"):
        lapsed.append("link")
    session.execute(delete(Token).filter_by(team_id=team.id, user_id=user_id).where(Token.kind.in_(lapsed)))
