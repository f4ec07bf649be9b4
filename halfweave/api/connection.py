"""Requests to a server's REST API, with its refusals as errors."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx

from halfweave.core.errors import DiskFullError, HalfweaveError, InputError, MachineError, RunError

LOCAL_SERVER = "http://127.0.0.1:8470"
_POLL_SECONDS = 0.5
_UNFINISHED = ("queued", "running", "paused")


class Refused(InputError):
    """The server has turned a request down, with this HTTP status."""

    def __init__(self, cause: str, place: str | None, status: int) -> None:
        super().__init__(cause, place)
        self.status = status


class Connection:
    def __init__(self, server: str, token: str) -> None:
        self.server = (server if "://" in server else f"http://{server}").rstrip("/")
        if not (token.isascii() and token.strip().isprintable()):
            raise InputError("the token has characters that no token has", "--token")
        try:
            headers = {"Authorization": f"Bearer {token.strip()}"}
            # A proxy of the environment cannot reach this machine's own server.
            is_local = httpx.URL(self.server).host in ("127.0.0.1", "localhost", "::1")
            verify = httpx.create_ssl_context()  # which heeds SSL_CERT_FILE, also for that server
            self._http = httpx.Client(
                base_url=f"{self.server}/api/v1", headers=headers, timeout=330, trust_env=not is_local, verify=verify
            )
        except httpx.InvalidURL as error:
            raise InputError(f"not an address: {error}", server) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, route: str, **arguments: Any) -> httpx.Response:
        try:
            response = self._http.request(method, route, **arguments)
        except httpx.TransportError as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            advice = "SSL_CERT_FILE names an authority of your own" if is_untrusted else "is `halfweave serve` running?"
            raise MachineError(f"the server cannot be reached ({error}); {advice}", self.server) from None
        if not response.is_success:
            raise self._error_of(response)
        return response

    def _error_of(self, response: httpx.Response) -> HalfweaveError:
        status = response.status_code
        if response.headers.get("content-type") == "application/problem+json":
            if status == httpx.codes.INSUFFICIENT_STORAGE:
                return DiskFullError(response.json()["cause"], self.server)
            if status == httpx.codes.UNAUTHORIZED:
                return Refused("the server does not know it; it may have expired or been revoked", "--token", status)
            if response.is_client_error:
                problem = response.json()
                return Refused(problem["cause"], problem["place"], status)
        return HalfweaveError(f"the server answers {status} {response.reason_phrase}", self.server)

    def send_campaign(
        self, file: str, files: Mapping[str, Path], team: str | None, device: str | None
    ) -> dict[str, Any]:
        """`file` is the name of the campaign file among `files`."""
        parts = (("campaign" if name == file else "files", name, path) for name, path in files.items())
        return self._upload("/campaigns", parts, team=team, device=device)

    def send_results(self, archive: Path, team: str | None) -> dict[str, Any]:
        return self._upload("/archives", [("file", archive.name, archive)], team=team)

    def _upload(self, route: str, parts: Iterable[tuple[str, str, Path]], **fields: str | None) -> dict[str, Any]:
        with ExitStack() as stack:
            try:
                files = [(field, (name, stack.enter_context(path.open("rb")))) for field, name, path in parts]
            except OSError as error:
                raise InputError(f"it cannot be read: {error.strerror}", error.filename) from None
            given = {name: value for name, value in fields.items() if value}
            return dict(self.request("POST", route, files=files, data=given).json())

    def await_end(self, campaign: str, watch: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
        """Poll the campaign, and show `watch` each state. It is an error unless the campaign ends as done."""
        while True:
            state = self.request("GET", f"/campaigns/{campaign}").json()
            if state["state"] not in _UNFINISHED:
                break
            watch(state)
            time.sleep(_POLL_SECONDS)
        if state["state"] != "done":
            raise RunError(state["message"] or f"the campaign was {state['state']}")
        return dict(state)

    def page_of(self, campaign: str) -> str:
        return f"{self.server}/campaigns/{campaign}"
