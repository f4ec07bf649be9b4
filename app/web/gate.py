"""What every request passes before its body is read: who sends it, where they may go, and how large it may be."""

import re
import time
from contextlib import suppress
from urllib.parse import urlencode

from fastapi import Depends
from fastapi.security import HTTPBearer
from prometheus_client import Histogram
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..auth.callers import NO_MEMBER, Caller, identify
from ..auth.cookies import SessionCookie
from ..models.accounts import TokenKind
from ..models.campaigns import Campaign
from .context import Context
from .errors import API, NO_DATABASE, error_response, problem_response
from .headers import add_security_headers

# Another site can make a browser send our cookie, but not a header of its own choice.
OWN_PAGE_HEADER = "x-halfweave-page"
# The gate checks tokens. This only tells the OpenAPI document about them.
BEARER = Depends(HTTPBearer(auto_error=False))

_REQUESTS = Histogram("halfweave_request_seconds", "Time to answer", ["method", "route", "status"])

_WORK = f"{API}/work/"
_ANONYMOUS = ("/healthz", "/openapi.json")
_DOCUMENTATION = re.compile("/docs|/manual(/[^/]+)?")
_ENTRANCES = ("/sign-in", "/sign-out", "/join", "/reset")  # these work whether or not someone is signed in
_OF_A_CAMPAIGN = re.compile(f"(?:{API})?/campaigns/([^/]+)")
_UPLOADS = (f"{API}/campaigns", f"{API}/kernels", f"{API}/aspects", f"{API}/archives", "/editor/files")
_ENTRANCE_KIB, _BODY_KIB, _REPORT_KIB = 64, 2 * 1024, 512 * 1024
_SAFE_METHODS = ("GET", "HEAD")
_METHODS = (*_SAFE_METHODS, "POST", "PUT", "PATCH", "DELETE")


class Gate:
    """A route is closed unless it is listed here as open. What a person may do with a team's things, routes decide."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._context = context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, started = Request(scope), time.perf_counter()
        request.state.caller = None
        request.state.person = None  # who is signed in, even if a link is what lets them see the page
        bytes_left, too_large = self._body_limit(scope["path"])

        async def receive_counted() -> Message:
            nonlocal bytes_left
            message = await receive()
            bytes_left -= len(message.get("body", b""))
            if bytes_left < 0:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                add_security_headers(MutableHeaders(scope=message), scope["path"], self._context.settings)
                method = request.method if request.method in _METHODS else "other"
                route = getattr(scope.get("route"), "name", None) or "none"
                _REQUESTS.labels(method, route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        refused = await self._admit(request)
        if refused is None and int(request.headers.get("content-length", 0)) > bytes_left:
            refused = problem_response(413, too_large)
        respond = refused or self._app
        await respond(scope, receive_counted, send_with_headers)

    def _body_limit(self, path: str) -> tuple[int, str]:
        """Gives the most bytes that a body may have, and the message for one that has more."""
        if path in _UPLOADS:
            mib = self._context.settings.max_upload_mib
            return mib * 2**20, f"the upload is over the limit of {mib} MiB"
        if path.startswith(_WORK):
            kib = _REPORT_KIB
        elif path in _ENTRANCES:
            kib = _ENTRANCE_KIB
        else:
            kib = _BODY_KIB
        return kib * 1024, f"the request is over the limit of {kib:,} KiB"

    async def _admit(self, request: Request) -> Response | None:
        """Gives the response that refuses the request, or None to let it in."""
        path = request.scope["path"]
        if path in _ANONYMOUS or path.startswith("/static/"):
            return None
        secret, kinds = self._credentials(request)
        if _DOCUMENTATION.fullmatch(path):
            with suppress(OperationalError):  # the manual is also of use while the database is down
                await run_in_threadpool(self._identify, request, secret, kinds)
            return None
        try:
            caller = await run_in_threadpool(self._identify, request, secret, kinds)
        except OperationalError:
            return error_response(request, 503, NO_DATABASE)
        is_forgeable = "session" in kinds and request.method not in _SAFE_METHODS
        if is_forgeable and (caller or path in _ENTRANCES) and OWN_PAGE_HEADER not in request.headers:
            return problem_response(403, "a browser may change things only from this server's own pages")
        if path in _ENTRANCES:
            request.state.caller = caller if caller and caller.user_id else None
            return None
        if caller is None:
            return _ask_for_credentials(request, kinds)
        request.state.caller = caller
        cause = _why_forbidden(caller, request.method, path)
        return error_response(request, 403, cause) if cause else None

    def _credentials(self, request: Request) -> tuple[str, tuple[TokenKind, ...]]:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return token, ("personal", "worker", "metrics", "link")
        if "link" in request.query_params and request.scope["path"] not in _ENTRANCES:
            return request.query_params["link"], ("link",)
        return self._cookie(request), ("session",)

    def _cookie(self, request: Request) -> str:
        return request.cookies.get(SessionCookie(self._context.settings, request).name, "")

    def _identify(self, request: Request, secret: str, kinds: tuple[TokenKind, ...]) -> Caller | None:
        """Someone who opens a link to a campaign of their own team stays who they are, even if the link has ended."""
        if not secret and kinds != ("link",):
            return None
        with self._context.database.read() as session:
            caller = identify(session, self._context.tokens, secret, *kinds)
            if kinds != ("link",) or request.method not in _SAFE_METHODS:
                request.state.person = caller if caller and caller.user_id else None
                return caller
            request.state.person = person = identify(session, self._context.tokens, self._cookie(request), "session")
            campaign = _OF_A_CAMPAIGN.match(request.scope["path"])
            if (
                person
                and campaign
                and session.scalar(select(Campaign.team_id).filter_by(id=campaign[1])) in person.roles
            ):
                return person
            return caller


def _ask_for_credentials(request: Request, kinds: tuple[TokenKind, ...]) -> Response:
    path, challenge = request.scope["path"], {"WWW-Authenticate": "Bearer"}
    if kinds == ("link",):
        return error_response(request, 401, "this link has expired, or was revoked", challenge)
    if kinds == ("session",) and request.method == "GET" and not path.startswith((API, "/metrics")):
        then = f"{path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"/sign-in?{urlencode({'then': then})}", 303)
    return problem_response(
        401, "a valid token is needed, in the header 'Authorization: Bearer TOKEN'", headers=challenge
    )


def _why_forbidden(caller: Caller, method: str, path: str) -> str | None:
    """Says why this kind of caller may not go there, if it may not."""
    if caller.kind == "worker":
        return None if path.startswith(_WORK) else "a worker's token can only be used to do jobs"
    if caller.kind == "metrics":
        return None if path == "/metrics" else "this token can only be used for /metrics"
    if caller.kind == "link":
        is_its_campaign = f"{path}/".removeprefix(API).startswith(f"/campaigns/{caller.campaign_id}/")
        return None if is_its_campaign and method in _SAFE_METHODS else "a link can only be used to read its campaign"
    if path.startswith(_WORK):
        return "this needs a worker's token"
    if method == "POST" and path in _UPLOADS and set(caller.roles.values()) <= {"viewer"}:
        return NO_MEMBER
    return None
