"""The worker's side of the server's API."""

import hashlib
import time
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from halfweave.client import Client, Refused
from halfweave.errors import HalfweaveError
from halfweave.measurement import Measurement
from halfweave.protocol import Lease, Presence, Report, Welcome

_CONFLICT = 409


class JobLost(Exception):
    """The campaign was cancelled, the lease ran out, or the server is gone."""


class Api:
    def __init__(self, client: Client) -> None:
        self._client = client

    def _post(self, route: str, message: BaseModel) -> Any:
        body = message.model_dump_json(exclude_unset=True)
        response = self._client.request(
            "POST", f"/work{route}", content=body, headers={"Content-Type": "application/json"}
        )
        return response.json() if response.content else None

    def say_present(self, presence: Presence) -> Welcome:
        return Welcome.model_validate(self._post("/presence", presence))

    def claim(self, presence: Presence) -> Lease | None:
        lease = self._post("/jobs", presence)
        return None if lease is None else Lease.model_validate(lease)

    def report(self, lease: Lease, report: Report) -> None:
        self._within(lease, lambda: self._post(f"/jobs/{lease.id}", report))

    def history(self, lease: Lease) -> list[Measurement]:
        known = self._within(lease, lambda: self._client.request("GET", f"/work/jobs/{lease.id}/history").json())
        return list(map(Measurement.model_validate, known))

    @staticmethod
    def _within(lease: Lease, call: Callable[[], Any]) -> Any:
        """Tries for as long as the lease can last."""
        give_up = time.monotonic() + lease.expires_after
        while True:
            try:
                return call()
            except HalfweaveError as error:
                if isinstance(error, Refused) and error.status != _CONFLICT:
                    raise
                if isinstance(error, Refused) or time.monotonic() > give_up:
                    raise JobLost from None
                time.sleep(0.5)

    def fetch(self, digest: str) -> bytes:
        try:
            content = self._client.request("GET", f"/work/files/{digest}").content
        except HalfweaveError as error:
            raise error if isinstance(error, Refused) else JobLost() from None
        if hashlib.sha256(content).hexdigest() != digest:
            raise HalfweaveError("a stored file is damaged", digest)
        return content
