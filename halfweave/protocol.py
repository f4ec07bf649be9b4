"""What the app and its workers say to each other."""

import hashlib

from pydantic import ConfigDict

from .measurement import Measurement
from .outline import Device, Setup
from .requests import Stopped
from .space import Frozen

WORK_TASK = "halfweave.work"  # Celery's doorbell. It has no arguments: the database knows what there is to do.
PRESENCE_SECONDS = 5.0


def queue_of(device: Device) -> str:
    return f"halfweave.{hashlib.sha256(device.model.encode()).hexdigest()[:12]}"


class Message(Frozen):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body whose model is built late


class Presence(Message):
    """A worker's device, or why it has none."""

    name: str
    device: Device | None = None
    problem: str | None = None


class Welcome(Message):
    broker_url: str | None  # only that of the embedded broker, which has no password


class Lease(Message):
    id: str
    campaign: str
    file: str
    files: dict[str, str]  # content hashes by name
    worked: float  # seconds, in the campaign's earlier jobs
    seconds: float  # after which the worker hands the campaign back, so that others get a turn
    expires_after: float  # seconds without a report


class Measured(Message):
    measurement: Measurement
    sources: dict[str, str]  # each character is a byte; empty if they were sent before


class Report(Message):
    """An empty one is a heartbeat. Sending one twice does no harm."""

    worked: float | None = None
    setup: Setup | None = None
    measured: tuple[Measured, ...] = ()
    last: bool = False
    stopped: Stopped | None = None
    failure: str | None = None
