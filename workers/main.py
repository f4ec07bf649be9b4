"""Join a server, and answer Celery's doorbell."""

import logging
import os
import signal
import socket
import tempfile
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path

from celery import signals

from halfweave.api.connection import Connection, Refused
from halfweave.backends.registry import USUAL_LANGUAGE
from halfweave.core.cache_folder import cache_folder
from halfweave.core.devices import Device
from halfweave.core.errors import HalfweaveError, MachineError
from halfweave.runner.confined_trial import REMEDY, problem_when_confined
from halfweave.runner.confinement import Confinement
from halfweave.runner.environment import probes_folder
from halfweave.runner.handle import Runner
from halfweave.service.protocol import PRESENCE_SECONDS, VERSION, WORK_TASK, Presence, queue_of

from .api import ServerApi
from .broker import celery_on, embedded_broker
from .jobs import JobLoop, WorkerUnusable
from .periodic import every
from .settings import Settings

_DISMISSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)  # its token is revoked, or the server has changed

logger = logging.getLogger(__name__)


def work(*, server: str, token: str, device: str | None, language: str | None = None, name: str | None = None) -> None:
    """With no `language`, it runs that of the `device`, or with neither, OpenCL."""
    if language is None and device is None:
        language = USUAL_LANGUAGE
    settings = Settings.load()
    settings.start_logging()
    confinement = settings.confinement(settings.max_batch_seconds, with_device=True).tried([cache_folder()])
    if confinement.problem:
        logger.warning("Kernels cannot be confined here: %s", confinement.problem)
    presence = Presence(
        name=(name or f"{socket.gethostname()}-{os.getpid()}")[:200], version=VERSION, unconfined=confinement.problem
    )
    with Connection(server, token) as connection, tempfile.TemporaryDirectory(prefix="halfweave-") as home:
        api = ServerApi(connection)
        chosen = _choose_device(api, presence, device, language, confinement)
        presence = presence.model_copy(update={"device": chosen})
        celery = celery_on(settings.broker_url or embedded_broker(api.say_present(presence)), queue_of(chosen))
        jobs = JobLoop(api, presence, confinement.reading(probes_folder()), Path(home))
        dismissals: list[HalfweaveError] = []

        def leave(reason: HalfweaveError) -> None:
            dismissals.append(reason)
            jobs.stopping.set()
            os.kill(os.getpid(), signal.SIGTERM)

        def stay_in_touch() -> None:
            try:
                api.say_present(jobs.presence)
            except HalfweaveError as error:
                logger.warning("%s", error)
                if isinstance(error, Refused) and error.status in _DISMISSED:
                    leave(error)
            else:
                if settings.health_file:
                    with suppress(OSError):
                        settings.health_file.touch()
            jobs.cool_down()

        def answer_doorbell() -> None:
            try:
                jobs.do_all()
            except WorkerUnusable as error:
                leave(error)

        api.say_present(presence)
        celery.task(name=WORK_TASK, shared=False)(answer_doorbell)
        signals.worker_shutting_down.connect(lambda **_: jobs.stopping.set(), weak=False)
        print(f"The worker '{presence.name}' measures on {chosen.model}", flush=True)
        with closing(jobs), every(PRESENCE_SECONDS, stay_in_touch):
            # The solo pool does not fork, and starts each task at once.
            worker = celery.Worker(
                hostname="halfweave",
                pool="solo",
                concurrency=1,
                queues=[queue_of(chosen)],
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            )
            worker.start()
        if dismissals:
            raise dismissals[0]
        if worker.exitcode and not jobs.stopping.is_set():
            raise MachineError("Celery has given up; the log says why", "HALFWEAVE_BROKER_URL")


def _choose_device(
    api: ServerApi, presence: Presence, wish: str | None, language: str | None, confinement: Confinement
) -> Device:
    """This runner sees no user's source. So it may write what it finds out, for confined ones to read."""
    try:
        with Runner() as runner:
            device = runner.choose_device(wish, language=language)
            try:
                device = runner.profile(complete=True)
            except MachineError as error:
                logger.warning("%s", error)
        if problem := problem_when_confined(device, confinement):
            raise MachineError(f"it works, but not for a confined process: {problem}; {REMEDY}", device.name)
        return device
    except MachineError as error:
        with suppress(HalfweaveError):
            api.say_present(presence.model_copy(update={"problem": str(error)}))
        raise
