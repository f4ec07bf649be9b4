"""The ways into the dashboard and out of it, and a person's own page."""

import logging
import re

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import delete
from sqlalchemy.orm import Session

from ..auth import passwords, tokens
from ..auth.callers import WithCaller, identify
from ..auth.cookies import SessionCookie
from ..auth.names import normalized_name, user_named
from ..models.accounts import ADMINISTRATOR, Token, TokenKind, User
from ..models.teams import Membership, Team
from ..teams.service import set_default_team
from ..web.context import WithContext
from ..web.templates import render_page
from .routes import get_me, list_tokens
from .schemas import LinkUse, SignIn
from .service import add_user, set_password

router = APIRouter()

logger = logging.getLogger(__name__)


def _own_page(then: str) -> str:
    """The address if it is a page of this server, and otherwise the front page."""
    return then if re.fullmatch(r"(/[\w-]+)+(\?[\w=&-]+)?", then, re.ASCII) else "/"


def _unused_link(session: Session, secret: str, kind: TokenKind) -> Token:
    if (token := tokens.find(session, secret, kind)) is None:
        raise HTTPException(404, "this link has been used, has expired, or was revoked; ask for a new one")
    return token


@router.get("/sign-in")
def sign_in_page(request: Request, context: WithContext, token: str | None = None, then: str = "/") -> Response:
    """With a token, this is the link that the server prints."""
    if token is not None and context.tokens.find(token):
        with context.database.write_even_if_full() as session:
            if identify(session, context.tokens, token, "personal"):
                response = RedirectResponse(_own_page(then), 303)
                SessionCookie(context.settings, request).sign_in(session, ADMINISTRATOR, response)
                return response
    return render_page(
        request, "sign_in.html", 200 if token is None else 401, stale=token is not None, then=_own_page(then)
    )


@router.post("/sign-in", status_code=204)
def sign_in(request: Request, response: Response, context: WithContext, body: SignIn) -> None:
    name = normalized_name(body.name)[:200]
    with context.database.read() as session:
        user = user_named(session, name)
    password_hash = user.password_hash if user else None
    with context.throttle.guarding(request, name, password_hash):
        is_right = passwords.matches(body.password, password_hash)
        if not is_right or user is None or user.is_disabled:
            logger.warning("A sign-in from %s is refused", request.client.host if request.client else None)
            raise HTTPException(401, "the name or the password is wrong")
    with context.database.write_even_if_full() as session:
        SessionCookie(context.settings, request).sign_in(session, user.id, response)


@router.post("/sign-out", status_code=204)
def sign_out(request: Request, response: Response, context: WithContext) -> None:
    """This also works if the session has ended already, as it has after signing out in another tab."""
    caller = request.state.caller
    if caller and caller.kind == "session":
        with context.database.write_even_if_full() as session:
            session.execute(delete(Token).filter_by(id=caller.token_id))
    SessionCookie(context.settings, request).clear(response)
    response.headers["Clear-Site-Data"] = '"storage"'  # where the editor keeps what was typed


@router.get("/join")
def invitation_page(request: Request, context: WithContext, token: str = "") -> Response:
    with context.database.read() as session:
        invitation = _unused_link(session, token, "invitation")
        team = session.get_one(Team, invitation.team_id).name
    return render_page(request, "join.html", token=token, team=team, role=invitation.role)


@router.post("/join", status_code=204)
def join(request: Request, response: Response, context: WithContext, body: LinkUse) -> None:
    """Whoever is signed in joins as that person. Anyone else gets a new account."""
    with context.database.read() as session:
        _unused_link(session, body.token, "invitation")
    caller = request.state.caller
    password_hash = None if caller else passwords.hashed(body.password)
    with context.database.write() as session:
        invitation = _unused_link(session, body.token, "invitation")
        user_id = caller.user_id if caller else add_user(session, body.name, password_hash).id
        if session.get(Membership, (invitation.team_id, user_id)):
            raise HTTPException(409, "you are in this team already; the link still works for someone else")
        session.add(Membership(team_id=invitation.team_id, user_id=user_id, role=invitation.role))
        if body.make_default and invitation.role != "viewer":
            set_default_team(session, user_id, str(invitation.team_id))
        session.delete(invitation)
        if not caller:
            SessionCookie(context.settings, request).sign_in(session, user_id, response)


@router.get("/reset")
def reset_page(request: Request, context: WithContext, token: str = "") -> Response:
    with context.database.read() as session:
        name = session.get_one(User, _unused_link(session, token, "reset").user_id).name
    return render_page(request, "reset.html", token=token, name=name)


@router.post("/reset", status_code=204)
def reset(request: Request, response: Response, context: WithContext, body: LinkUse) -> None:
    with context.database.read() as session:
        _unused_link(session, body.token, "reset")
    password_hash = passwords.hashed(body.password)
    with context.database.write() as session:
        user = session.get_one(User, _unused_link(session, body.token, "reset").user_id)
        set_password(session, user, password_hash)
        SessionCookie(context.settings, request).sign_in(session, user.id, response)


@router.get("/account")
def account_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    return render_page(request, "account.html", me=get_me(context, caller), tokens=list_tokens(context, caller))
