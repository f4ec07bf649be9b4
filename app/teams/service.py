"""Find the teams that a caller may use, make teams, and change roles in them."""

from fastapi import HTTPException
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError

from ..auth.callers import NO_MEMBER, Caller
from ..models.accounts import Token, User
from ..models.teams import Membership, Rank, Role, Team
from ..schemas import checked_name
from .schemas import TeamOut


def teams_of(session: Session, caller: Caller) -> list[TeamOut]:
    names = {team.id: team.name for team in session.scalars(select(Team).where(Team.id.in_(caller.roles)))}
    return [
        TeamOut(id=id_, name=names[id_], role=role, is_default=id_ == caller.default_team_id)
        for id_, role in caller.roles.items()
        if id_ in names
    ]


def writable_teams(session: Session, caller: Caller) -> list[TeamOut]:
    """The teams that the caller may submit to."""
    return [team for team in teams_of(session, caller) if team.role != "viewer"]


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
    """The id of the team that gets an upload: the one named, or else the caller's default team."""
    if reference:
        return find_team(session, caller, reference, "member").id
    if caller.default_team_id is None:
        raise HTTPException(403, NO_MEMBER)
    return caller.default_team_id


def set_default_team(session: Session, user_id: str, team_id: str) -> None:
    session.flush()
    session.execute(update(Membership).filter_by(user_id=user_id).values(is_default=Membership.team_id == team_id))


def visible_teams(session: Session, caller: Caller, reference: str | None) -> list[str]:
    return [find_team(session, caller, reference, "viewer").id] if reference else list(caller.roles)


def free_name(session: Session, name: str) -> str:
    name = checked_name(name)
    if team_named(session, name):
        raise InputError(f"there is a team '{name}' already", "name")
    return name


def add_team(session: Session, name: str, owner_id: str) -> Team:
    if session.get_one(User, owner_id).is_disabled:
        raise InputError("this account is disabled, and a team needs an owner who can sign in", "owner")
    team = Team(name=free_name(session, name))
    session.add(team)
    session.flush()
    set_role(session, team, owner_id, "owner")
    return team


def active_owners(session: Session, team_id: str) -> list[str]:
    """The ids of its owners whose accounts are not disabled."""
    owners = select(Membership.user_id).filter_by(team_id=team_id, role="owner").join(User).where(~User.is_disabled)
    return list(session.scalars(owners))


def set_role(session: Session, team: Team, user_id: str, role: Role | None) -> None:
    """None removes the user. What they handed out ends with their right to do so, or it would let them back in."""
    if role != "owner" and active_owners(session, team.id) == [user_id]:
        raise InputError("a team needs an owner who can sign in; make someone else an owner first", "role")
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
