"""Claim jobs for as long as there are any, and keep each one's lease alive."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from halfweave.errors import HalfweaveError
from halfweave.protocol import HEARTBEAT_SECONDS, End, Lease, Presence
from halfweave.runner.confinement import Confinement
from halfweave.runner.process import Aborted

from .api import Api, JobLost
from .files import Files
from .periodic import every
from .share import Share

_WARM_SECONDS = 20  # for which an idle worker keeps its runner, the device's memory and campaigns' files

logger = logging.getLogger(__name__)


class Jobs:
    def __init__(self, api: Api, presence: Presence, confinement: Confinement, home: Path) -> None:
        self.stopping = threading.Event()
        self._api = api
        self._presence = presence
        self._confinement = confinement
        self._files = Files(api, home)
        self._share: Share | None = None
        self._busy = threading.Lock()
        self._idle_since = time.monotonic()

    def do_all(self) -> None:
        with self._busy:
            try:
                while not self.stopping.is_set() and (lease := self._api.claim(self._presence)):
                    self._do(lease)
                    self._idle_since = time.monotonic()
            except HalfweaveError as error:
                logger.warning("%s", error)

    def cool_down(self) -> None:
        if self._busy.acquire(blocking=False):
            try:
                if time.monotonic() - self._idle_since > _WARM_SECONDS:
                    self.close()
                    self._files.clear()
            finally:
                self._busy.release()

    def close(self) -> None:
        if self._share:
            self._share.runner.close()
        self._share = None

    def _do(self, lease: Lease) -> None:
        assert self._presence.device is not None
        if self._share is None or self._share.lease.campaign != lease.campaign or self._share.runner.aborted:
            self.close()
            self._share = Share(self._api, self._files, self._presence.device, self._confinement, lease)
        share, done = self._share, threading.Event()
        logger.info("campaign=%s job=%s starts", lease.campaign, lease.id)
        try:
            with every(min(HEARTBEAT_SECONDS, lease.expires_after / 4), partial(self._beat, share, lease, done)):
                share.work(lease, self.stopping)
            return
        except (JobLost, Aborted):
            logger.info("campaign=%s job=%s is called off", lease.campaign, lease.id)
            failure = None
        except HalfweaveError as error:
            failure = str(error)
        except Exception as error:
            # Left to its lease, the campaign would bring the same fault to each worker in turn, and never name it.
            logger.exception("campaign=%s job=%s has failed", lease.campaign, lease.id)
            failure = (
                f"the worker {self._presence.name} failed: {getattr(error, 'strerror', None) or repr(error)[:300]}"
            )
        finally:
            done.set()
        self.close()
        if failure:
            with suppress(JobLost):
                share.report(end=End(failure=failure))

    def _beat(self, share: Share, lease: Lease, done: threading.Event) -> None:
        if self._api.has_ended(lease) and not done.is_set():
            share.runner.abort()
