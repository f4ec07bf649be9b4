"""The API's routes for the caller's own account."""

from collections.abc import Sequence

from fastapi import APIRouter, HTTPException, Request

from ..auth import passwords, tokens
from ..auth.callers import WithCaller
from ..auth.schemas import NewToken, TokenIn, TokenOut
from ..models.accounts import ADMINISTRATOR, User
from ..schemas import checked_name
from ..teams.schemas import WhichTeam
from ..teams.service import find_team, set_default_team, teams_of
from ..web.context import WithContext
from .schemas import Me, PasswordIn
from .service import set_password

router = APIRouter(prefix="/me", tags=["account"])


@router.get("")
def get_me(context: WithContext, caller: WithCaller) -> Me:
    with context.database.read() as session:
        has_password = session.get_one(User, caller.user_id).password_hash is not None
        teams = teams_of(session, caller)
    return Me(name=caller.name, is_administrator=caller.is_administrator, has_password=has_password, teams=teams)


@router.put("/default-team", status_code=204)
def change_default_team(context: WithContext, caller: WithCaller, body: WhichTeam) -> None:
    """Pick the team that gets your uploads when they name none. Until you do, it is the first that you joined."""
    with context.database.write() as session:
        set_default_team(session, str(caller.user_id), find_team(session, caller, body.team, "member").id)


@router.put("/password", status_code=204)
def change_password(context: WithContext, caller: WithCaller, request: Request, body: PasswordIn) -> None:
    """This also signs you out everywhere else."""
    with context.database.read() as session:
        current_hash = session.get_one(User, caller.user_id).password_hash
    if current_hash is None and caller.user_id != ADMINISTRATOR:
        raise HTTPException(403, "this account's password was reset; the link from the administrator sets a new one")
    with context.throttle.guarding(request, caller.name, current_hash):
        if current_hash and not passwords.matches(body.current, current_hash):
            raise HTTPException(403, "that is not your current password")
    new_hash = passwords.hashed(body.password)
    with context.database.write() as session:
        set_password(session, session.get_one(User, caller.user_id), new_hash, keeping=caller.token_id)


@router.post("/tokens", status_code=201)
def create_token(context: WithContext, caller: WithCaller, body: TokenIn) -> NewToken:
    """Make a token for scripts. It can do what you can."""
    with context.database.write() as session:
        return tokens.issue(session, "personal", body.days, name=checked_name(body.name), user_id=caller.user_id)


@router.get("/tokens")
def list_tokens(context: WithContext, caller: WithCaller) -> Sequence[TokenOut]:
    with context.database.read() as session:
        return tokens.listed(session, "personal", user_id=str(caller.user_id))


@router.delete("/tokens/{token}", status_code=204)
def revoke_token(context: WithContext, caller: WithCaller, token: str) -> None:
    with context.database.write_even_if_full() as session:
        tokens.revoke(session, "personal", id=token, user_id=str(caller.user_id))
