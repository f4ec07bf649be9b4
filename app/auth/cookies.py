"""The cookie of a browser's session."""

import hashlib

from fastapi import Response
from sqlalchemy.orm import Session
from starlette.requests import HTTPConnection

from ..settings import Settings
from . import tokens

_DAYS = 30


class SessionCookie:
    def __init__(self, settings: Settings, request: HTTPConnection) -> None:
        self._secure = (settings.public_url or request.url).scheme == "https"
        # Browsers share cookies between ports, so each server has a name of its own.
        server_id = hashlib.sha256(bytes(settings.data.absolute())).hexdigest()[:8]
        # With the prefix, a browser lets no neighbouring host and no plain HTTP page set it.
        prefix = "__Host-" if self._secure else ""
        self.name = f"{prefix}halfweave-{server_id}"

    def sign_in(self, session: Session, user_id: str, response: Response) -> None:
        token = tokens.issue(session, "session", _DAYS, user_id=user_id)
        self._set(response, token.secret, _DAYS * 86_400)

    def clear(self, response: Response) -> None:
        self._set(response, "", 0)

    def _set(self, response: Response, secret: str, seconds: int) -> None:
        response.set_cookie(self.name, secret, seconds, httponly=True, samesite="lax", secure=self._secure)
