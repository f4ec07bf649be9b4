"""The thread that takes back expired jobs, starts and wakes workers, and cleans up after the editor."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy.exc import OperationalError

from halfweave.core.errors import DiskFullError

from ..auth.tokens import LOCAL_WORKER
from ..devices.service import Fleet
from ..editor.cleanup import clean_up_editor
from ..jobs.leases import take_back_expired
from ..jobs.scheduling import languages_waited_for, ring_for_idle_workers
from ..models.base import now
from ..models.devices import Worker, worker_id
from ..processes.local_worker import FIRST_NAME, LocalWorkers
from ..web.context import Context

_INTERVAL_SECONDS = 1
_CLEARING_SECONDS = 600

logger = logging.getLogger(__name__)


@contextmanager
def sweeping(context: Context, local: LocalWorkers | None) -> Iterator[None]:
    stop, news = threading.Event(), context.doorbell.news
    started = now()

    def sweep() -> None:
        last_swept = last_cleared = -math.inf
        is_outage_logged = False
        while not stop.is_set():
            news.clear()
            try:
                take_back_expired(context, last_swept)
                last_swept = time.monotonic()
                is_outage_logged = False
                ring_for_idle_workers(context)
                if local:
                    _start_missing_workers(context, local, started)
                context.database.keep_reserve()
                if last_swept - last_cleared > _CLEARING_SECONDS:
                    last_cleared = last_swept
                    clean_up_editor(context)
            except OperationalError as error:
                if not is_outage_logged:
                    logger.error("The database cannot be reached: %s", str(error.orig).partition("\n")[0])
                is_outage_logged = True
            except DiskFullError:
                if not is_outage_logged:
                    logger.error("The database's disk is full. Campaigns wait until there is room.")
                is_outage_logged = True
            except Exception:
                logger.exception("A sweep failed; the next one follows")
            news.wait(_INTERVAL_SECONDS)

    thread = threading.Thread(target=sweep, name="sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        news.set()
        thread.join(10)


def _start_missing_workers(context: Context, local: LocalWorkers, started: datetime) -> None:
    with context.database.read() as session:
        if languages := languages_waited_for(session, Fleet(session)):
            first = session.get(Worker, worker_id(LOCAL_WORKER, FIRST_NAME))
            # An earlier server's may have had another device.
            local.cover(languages, first.device if first and first.seen_at >= started else None)
