"""Join a server, and answer Celery's doorbell."""

import os
import socket
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from celery import Celery, signals
from celery.exceptions import SecurityWarning

from halfweave.client import Client
from halfweave.errors import HalfweaveError, MachineError
from halfweave.protocol import PRESENCE_SECONDS, WORK_TASK, Presence, Welcome, queue_of
from halfweave.runner.handle import Runner

from .api import Api
from .jobs import Jobs
from .periodic import every


def work(*, server: str, token: str, device: str | None, name: str | None = None) -> None:
    name = name or f"{socket.gethostname()}-{os.getpid()}"
    with Client(server, token) as client, tempfile.TemporaryDirectory(prefix="halfweave-") as folder:
        api = Api(client)
        try:
            with Runner() as runner:
                chosen = runner.choose_device(device)
        except MachineError as error:
            with suppress(HalfweaveError):
                api.say_present(Presence(name=name, problem=str(error)))
            raise
        presence = Presence(name=name, device=chosen)
        celery = _celery(_broker(api.say_present(presence)))
        jobs = Jobs(api, presence, Path(folder))

        def answer() -> None:
            jobs.do_all()

        task = celery.task(name=WORK_TASK, shared=False)(answer)
        # What was queued before this worker came has no message waiting for it.
        signals.worker_ready.connect(lambda **_: task.apply_async(queue=queue_of(chosen)), weak=False)
        signals.worker_shutting_down.connect(lambda **_: jobs.stopping.set(), weak=False)
        print(f"The worker '{name}' measures on {chosen.model}", flush=True)
        with every(PRESENCE_SECONDS, lambda: api.say_present(presence)):
            # The solo pool does not fork, and starts each task at once.
            celery.Worker(
                hostname=name,
                pool="solo",
                concurrency=1,
                queues=[queue_of(chosen)],
                quiet=True,
                loglevel="WARNING",
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            ).start()


def _broker(welcome: Welcome) -> str:
    if own := os.environ.get("HALFWEAVE_BROKER_URL"):
        return own
    embedded = welcome.broker_url
    if embedded is None:
        raise MachineError("the server has a broker of its own; set this to the same address", "HALFWEAVE_BROKER_URL")
    if not os.access(Path(unquote(embedded.partition(":///")[2])).parent, os.W_OK):
        cause = "the server's embedded broker is out of reach from here; give both a Redis address in this variable"
        raise MachineError(cause, "HALFWEAVE_BROKER_URL")
    return embedded


def _celery(broker: str) -> Celery:
    celery = Celery("halfweave", broker=broker)
    celery.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    # Celery warns of running as root because of pickle, which is not accepted here.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    return celery
