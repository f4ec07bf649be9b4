"""What every request passes before its body is read: who sends it, and how large it may be."""

from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .context import Context
from .problems import API, problem

WORKERS_API = f"{API}/work"
_OPEN = ("/healthz", "/sign-in", "/docs", "/openapi.json")
_OPEN_FOLDERS = ("/static/", "/static-offline-docs/")
_SMALL_BODY = 2**16
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-frame-options", b"DENY"),
]


class Gate:
    """A route is closed unless it is listed here as open."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._context = context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, mib = HTTPConnection(scope), self._context.settings.max_upload_mib
        is_open = scope["path"] in _OPEN or scope["path"].startswith(_OPEN_FOLDERS)
        room = _SMALL_BODY if is_open else mib * 2**20
        too_large = "the request is too large" if is_open else f"the upload is over the limit of {mib} MiB"

        async def counted() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = None if is_open else self._refusal(request)
        if refusal is None and int(request.headers.get("content-length", 0)) > room:
            refusal = problem(413, too_large)
        await (refusal or self._app)(scope, counted, with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        role, path = self._context.tokens.role_of(request), request.scope["path"]
        if role == "administrator" or (role == "worker" and path.startswith(f"{WORKERS_API}/")):
            return None
        if role == "worker":
            return problem(403, "a worker's token is good only for doing jobs")
        if path.startswith(API):
            cause = "a valid token is needed, in the header 'Authorization: Bearer TOKEN'"
            return problem(401, cause, headers={"WWW-Authenticate": "Bearer"})
        return RedirectResponse(f"/sign-in?{urlencode({'then': path})}", 303)
