"""A client for a server's REST API."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx

from .errors import HalfweaveError, InputError, MachineError


class Refused(InputError):
    def __init__(self, cause: str, place: str | None, status: int) -> None:
        super().__init__(cause, place)
        self.status = status


def bundle(campaign: Path, others: Iterable[Path]) -> tuple[str, dict[str, Path]]:
    """Names for a campaign's files that keep them where they are to each other: its own, and all of them."""
    paths = [Path(os.path.abspath(path)) for path in (campaign, *others)]  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath([path.parent for path in paths])
    files = {path.relative_to(root).as_posix(): path for path in paths}
    return next(iter(files)), files


class Client:
    def __init__(self, server: str, token: str) -> None:
        self._server = (server if "://" in server else f"http://{server}").rstrip("/")
        if not (token.isascii() and token.strip().isprintable()):
            raise InputError("the token has characters that no token has", "--token")
        try:
            headers = {"Authorization": f"Bearer {token.strip()}"}
            # A proxy of the environment cannot reach this machine's own server.
            local = httpx.URL(self._server).host in ("127.0.0.1", "localhost", "::1")
            self._http = httpx.Client(
                base_url=f"{self._server}/api/v1", headers=headers, timeout=330, trust_env=not local
            )
        except httpx.InvalidURL as error:
            raise InputError(f"not an address: {error}", server) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def request(self, method: str, route: str, **arguments: Any) -> httpx.Response:
        try:
            response = self._http.request(method, route, **arguments)
        except httpx.TransportError as error:
            raise MachineError(
                f"the server cannot be reached ({error}); is `halfweave serve` running?", self._server
            ) from None
        if response.is_success:
            return response
        if response.headers.get("content-type") == "application/problem+json" and response.is_client_error:
            problem = response.json()
            if response.status_code == httpx.codes.UNAUTHORIZED:
                cause = "the server does not know it; it may have expired or been revoked"
                problem = {"cause": cause, "place": "--token"}
            raise Refused(problem["cause"], problem["place"], response.status_code)
        raise HalfweaveError(f"the server answers {response.status_code} {response.reason_phrase}", self._server)

    def submit(
        self, campaign: str, files: Mapping[str, Path], *, team: str | None = None, device: str | None = None
    ) -> dict[str, Any]:
        """`campaign` is the name of the campaign file among `files`."""
        with ExitStack() as stack:
            try:
                parts = [
                    ("campaign" if name == campaign else "files", (name, stack.enter_context(path.open("rb"))))
                    for name, path in files.items()
                ]
            except OSError as error:
                raise InputError(f"it cannot be read: {error.strerror}", error.filename) from None
            fields = {name: value for name, value in (("team", team), ("device", device)) if value}
            return dict(self.request("POST", "/campaigns", files=parts, data=fields).json())

    def campaign(self, id_: str) -> dict[str, Any]:
        return dict(self.request("GET", f"/campaigns/{id_}").json())

    def results(self, id_: str) -> dict[str, Any]:
        return dict(self.request("GET", f"/campaigns/{id_}/results").json())

    def page_of(self, id_: str) -> str:
        return f"{self._server}/campaigns/{id_}"
