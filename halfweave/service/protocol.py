"""What the app and its workers say to each other."""

import hashlib
from importlib import metadata
from typing import Annotated

from pydantic import ConfigDict, Field

from halfweave.core.devices import Device
from halfweave.core.frozen import Frozen
from halfweave.problem.summary import Setup, Summary
from halfweave.results.requests import Measured, Stopped

VERSION = metadata.version("halfweave")
WORK_TASK = "halfweave.work"  # Celery's doorbell. It has no arguments: the database knows what there is to do.
PRESENCE_SECONDS = 5.0
HEARTBEAT_SECONDS = 1.0  # also how soon a worker learns of a cancel


def queue_of(device: Device) -> str:
    return f"halfweave.{hashlib.sha256(device.model.encode()).hexdigest()[:12]}"


class Message(Frozen):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body whose model is built late


class Presence(Message):
    """A worker's device, or why it has none."""

    name: str = Field(min_length=1, max_length=200)
    version: str = VERSION
    device: Device | None = None
    problem: str | None = None
    unconfined: str | None = None  # why its system cannot confine kernels


class Welcome(Message):
    broker_url: str | None  # only that of the embedded broker, which has no password


class Lease(Message):
    id: str
    campaign: str
    file: str
    files: dict[str, str]  # content hashes by name
    worked: float  # seconds, in the campaign's earlier jobs
    seconds: float  # after which the worker hands the campaign back, so that others get a turn
    peers: int = 0  # other workers with this device that are idle, or on this campaign
    expires_after: float  # seconds without a word
    is_trial: bool = False  # then only the original is run


class End(Message):
    """How a job ends. With nothing set, its turn is over."""

    stopped: Stopped | None = None
    verdict: str | None = None
    failure: str | None = None
    crowded: bool = False  # all that could be done now is in other workers' hands


class Report(Message):
    """It gives up the job's reserved variants, for the `wanted` ones. Sending one twice does no harm."""

    number: Annotated[int, Field(ge=0, lt=2**31)] = 0  # grows, so that a copy that comes late is refused
    known: Annotated[int, Field(ge=0, lt=2**31)] = 0  # the revision of the last news
    worked: float = 0
    setup: Setup | None = None
    measured: tuple[Measured, ...] = ()  # only those of reserved variants are stored
    wanted: Annotated[tuple[str, ...], Field(max_length=1000)] = ()
    end: End | None = None


class News(Message):
    """The answer to a report."""

    revision: int
    worked: float
    granted: tuple[str, ...]  # of the wanted variants
    taken: tuple[str, ...]  # by other workers
    summary: Summary | None = None  # of the problem as the server holds it, for a worker that sent its setup
    measurements: tuple[str, ...] = ()  # that the worker does not know, each as JSON
