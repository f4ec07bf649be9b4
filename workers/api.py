"""The worker's side of the server's API."""

import hashlib
import threading
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

from pydantic import BaseModel

from halfweave.api.connection import Connection, Refused
from halfweave.core.errors import DiskFullError, HalfweaveError
from halfweave.service.protocol import Lease, News, Presence, Report, Welcome

Answer = TypeVar("Answer")

_ENDED = (HTTPStatus.CONFLICT, HTTPStatus.UNAUTHORIZED)
_PATIENCE = 4  # leases. A server that was down renews them, so a batch can outlast its restart.


class JobLost(Exception):
    """The campaign was cancelled or paused, the lease ran out, or the server is gone."""


class ServerApi:
    def __init__(self, connection: Connection) -> None:
        self.stopping = threading.Event()
        self.waited = 0.0  # seconds, for a server that was down or had no room
        self._connection = connection

    def _post(self, route: str, message: BaseModel) -> Any:
        body = message.model_dump_json(exclude_unset=True)
        headers = {"Content-Type": "application/json"}
        return self._connection.request("POST", f"/work{route}", content=body, headers=headers, timeout=60).json()

    def say_present(self, presence: Presence) -> Welcome:
        return Welcome.model_validate(self._post("/presence", presence))

    def claim(self, presence: Presence) -> Lease | None:
        lease = self._post("/jobs", presence)
        return None if lease is None else Lease.model_validate(lease)

    def report(self, lease: Lease, report: Report) -> News:
        return News.model_validate(self._retrying(lease, partial(self._post, f"/jobs/{lease.id}", report)))

    def has_ended(self, lease: Lease) -> bool:
        """Renews the lease. While the server cannot be reached, the work goes on."""
        try:
            self._connection.request("POST", f"/work/jobs/{lease.id}/heartbeat", timeout=lease.expires_after / 3)
        except HalfweaveError as error:
            return isinstance(error, Refused) and error.status in _ENDED
        return False

    def fetch(self, lease: Lease, digest: str) -> bytes:
        download = partial(self._connection.request, "GET", f"/work/jobs/{lease.id}/files/{digest}")
        content = self._retrying(lease, download).content
        if hashlib.sha256(content).hexdigest() != digest:
            raise HalfweaveError("a stored file is damaged", digest)
        return content

    def _retrying(self, lease: Lease, call: Callable[[], Answer]) -> Answer:
        """A server whose disk is full is still there, so that is waited out however long it takes."""
        patience = _PATIENCE * lease.expires_after
        deadline = time.monotonic() + patience
        while True:
            started = time.monotonic()
            try:
                return call()
            except HalfweaveError as error:
                if isinstance(error, Refused) and error.status not in _ENDED:
                    raise
                if isinstance(error, DiskFullError) and not self.stopping.is_set():
                    deadline = time.monotonic() + patience
                elif isinstance(error, Refused | DiskFullError) or time.monotonic() > deadline:
                    raise JobLost from None
                time.sleep(0.5)
                self.waited += time.monotonic() - started
