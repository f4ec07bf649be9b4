"""The server's tokens, and whom a request comes from."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from starlette.requests import HTTPConnection

from ..settings import Settings

Role = Literal["administrator", "worker"]

# Another site can make a browser send our cookie, but not a header of our choice.
OWN_PAGE_HEADER = "x-halfweave-page"


def _kept(path: Path) -> str:
    if not path.exists() or not path.read_text().strip():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(32) + "\n")
    return path.read_text().strip()


def _equal(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


@dataclass(frozen=True)
class Tokens:
    administrator: str
    worker: str

    @classmethod
    def of(cls, settings: Settings) -> "Tokens":
        return cls(
            settings.admin_token or _kept(settings.data / "admin-token"),
            settings.worker_token or _kept(settings.data / "worker-token"),
        )

    @property
    def cookie(self) -> tuple[str, str]:
        """Its name and value. Browsers share cookies between ports, so each server has a name of its own."""
        name, value = (
            hmac.new(self.administrator.encode(), use, hashlib.sha256).hexdigest() for use in (b"name", b"value")
        )
        return f"halfweave-{name[:8]}", value

    def signs_in(self, token: str) -> bool:
        return _equal(token.strip(), self.administrator)

    def role_of(self, request: HTTPConnection) -> Role | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return "administrator" if self.signs_in(token) else "worker" if _equal(token.strip(), self.worker) else None
        name, value = self.cookie
        harmless = request.scope["method"] in ("GET", "HEAD") or OWN_PAGE_HEADER in request.headers
        return "administrator" if harmless and _equal(request.cookies.get(name, ""), value) else None
