"""Tell workers through Celery that there is work. A lost message costs only time: the sweeper rings again."""

import logging
import threading
import time

from celery import Celery

from halfweave.protocol import WORK_TASK

_QUIET_SECONDS = 10

logger = logging.getLogger(__name__)


class Doorbell:
    def __init__(self, broker_url: str) -> None:
        self._celery = Celery("halfweave", broker=broker_url, set_as_current=False)
        self._rung: dict[str, float] = {}
        self._lock = threading.Lock()

    def ring(self, queue: str, *, reminder: bool) -> None:
        with self._lock:
            if reminder and time.monotonic() - self._rung.get(queue, -_QUIET_SECONDS) < _QUIET_SECONDS:
                return
            self._rung[queue] = time.monotonic()
            try:
                self._celery.send_task(WORK_TASK, queue=queue, retry=False, ignore_result=True)
            except Exception as error:  # each transport has failures of its own, and none may undo a submission
                logger.warning("The broker cannot be reached: %s", error)
