"""A worker and its device, as the API shows them."""

from datetime import datetime

from pydantic import Field

from halfweave.core.devices import Device

from ..schemas import Out


class WorkerOut(Out):
    name: str
    device: Device | None
    problem: str | None = Field(description="Why it has no device.")
    unconfined: str | None = Field(description="Why its system cannot confine kernels.")
    present: bool
    seen_at: datetime
