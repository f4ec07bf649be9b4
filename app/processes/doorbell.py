"""Tell workers through Celery that there is work. A lost message costs only time: the sweeper rings again."""

import logging
import math
import threading
import time

from celery import Celery
from prometheus_client import Counter

from halfweave.service.protocol import WORK_TASK

_QUIET_SECONDS = 5

_BROKER_FAILURES = Counter("halfweave_broker_failures", "Messages that the broker did not take")

logger = logging.getLogger(__name__)


class Doorbell:
    def __init__(self, broker_url: str) -> None:
        self.news = threading.Event()  # set it after a commit, and the sweeper looks at once for whom to ring
        self._celery = Celery("halfweave", set_as_current=False)
        # Not as `broker`, which gives way to a CELERY_BROKER_URL that is meant for another program.
        self._celery.conf.update(broker_read_url=broker_url, broker_write_url=broker_url)
        if broker_url.startswith("redis"):
            self._celery.conf.broker_transport_options = {"socket_timeout": 2, "socket_connect_timeout": 2}
        self._celery.conf.broker_transport_options["max_retries"] = 0
        self._rung_at: dict[str, float] = {}
        self._failed_at = -math.inf

    def ring(self, queue: str, worker_id: str) -> None:
        """One message wakes one worker of the queue, though maybe another than this one."""
        if time.monotonic() - max(self._rung_at.get(worker_id, -math.inf), self._failed_at) < _QUIET_SECONDS:
            return
        self._rung_at[worker_id] = time.monotonic()
        try:
            self._celery.send_task(WORK_TASK, queue=queue, retry=False, ignore_result=True)
        except Exception as error:  # each transport has failures of its own
            self._failed_at = time.monotonic()
            _BROKER_FAILURES.inc()
            logger.warning("The broker cannot be reached: %s", error)

    def answered(self, worker_id: str) -> None:
        self._rung_at.pop(worker_id, None)
