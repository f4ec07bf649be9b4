"""Claim jobs for as long as there are any, and keep each one's lease alive."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from halfweave.core.disk import has_room, naming_full_disk
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError, MachineError
from halfweave.runner.confinement import Confinement
from halfweave.runner.parent.errors import Aborted
from halfweave.service.protocol import HEARTBEAT_SECONDS, End, Lease, Presence

from .api import JobLost, ServerApi
from .campaign_run import CampaignRun
from .file_cache import FileCache
from .health import has_room_to_go_on, machine_problem
from .periodic import every

_WARM_SECONDS = 20  # for which an idle worker keeps its runner, the device's memory and campaigns' files

logger = logging.getLogger(__name__)


class WorkerUnusable(MachineError):
    """This worker would fail every campaign that it took."""


class JobLoop:
    def __init__(self, api: ServerApi, presence: Presence, confinement: Confinement, home: Path) -> None:
        self.stopping = api.stopping
        self._api = api
        self._presence = presence
        self.presence = presence  # what the server is told, which has no device while the disk is full
        self._home = home
        self._ran_out_of_room: str | None = None  # a campaign that has filled a disk which had room without it
        self._files = FileCache(api, home / "fetched")
        assert presence.device is not None
        self._device = presence.device
        self._new_run = partial(CampaignRun, api, self._files, presence.device, confinement, home)
        self._run = self._new_run()
        self._busy = threading.Lock()
        self._idle_since = time.monotonic()

    def do_all(self) -> None:
        with self._busy:
            try:
                while True:
                    if not has_room(self._home):
                        self._wait_for_room()
                    if self.stopping.is_set():
                        break
                    lease = self._api.claim(self._presence)
                    if lease is None:
                        break
                    self._do_job(lease)
                    self._idle_since = time.monotonic()
            except WorkerUnusable:
                raise
            except HalfweaveError as error:
                logger.warning("%s", error)

    def _wait_for_room(self) -> None:
        logger.error("The disk that holds %s is full. This worker waits until there is room.", self._home)
        self.presence = self._presence.model_copy(update={"device": None, "problem": "its disk is full"})
        while not (has_room_to_go_on(self._home) or self.stopping.wait(1)):
            pass
        self.presence = self._presence

    def cool_down(self) -> None:
        """Gives up the last campaign's runner and files, once the worker has been idle for a while."""
        if self._busy.acquire(blocking=False):
            try:
                if time.monotonic() - self._idle_since > _WARM_SECONDS:
                    self._files.clear()
                    if self._run.campaign:
                        self._start_afresh()
            finally:
                self._busy.release()

    def close(self) -> None:
        self._run.close()

    def _start_afresh(self) -> None:
        self._run.runner.abort()  # so that it is not used again, even if no new one can be had
        self._run.close()
        self._run = self._new_run()

    def _do_job(self, lease: Lease) -> None:
        if self._run.campaign not in (None, lease.campaign) or self._run.runner.aborted:
            self._start_afresh()
        run = self._run
        done = threading.Event()
        may_be_the_machines = True
        logger.info("campaign=%s job=%s starts", lease.campaign, lease.id)
        try:
            heartbeat = partial(self._heartbeat, run, lease, done)
            with every(min(HEARTBEAT_SECONDS, lease.expires_after / 4), heartbeat), naming_full_disk():
                run.work(lease, self.stopping)
            self._ran_out_of_room = None
            return
        except DiskFullError:
            done.set()
            self._hand_back(run)
            return
        except (JobLost, Aborted):
            logger.info("campaign=%s job=%s is called off", lease.campaign, lease.id)
            failure = None
        except InputError as error:
            failure, may_be_the_machines = str(error), False
        except HalfweaveError as error:
            failure = str(error)
        except Exception as error:
            # Left to its lease, the campaign would bring the same fault to each worker in turn, and never name it.
            logger.exception("campaign=%s job=%s has failed", lease.campaign, lease.id)
            cause = getattr(error, "strerror", None) or repr(error)[:300]
            failure = f"the worker {self._presence.name} failed: {cause}"
        finally:
            done.set()
        run.runner.abort()
        if failure:
            problem = machine_problem(self._device) if may_be_the_machines else None
            with suppress(JobLost):
                run.report(end=End() if problem else End(failure=failure))
            if problem:
                raise WorkerUnusable(f"this worker can no longer work: {problem}")
        self._start_afresh()

    def _hand_back(self, run: CampaignRun) -> None:
        """Its campaign goes to others meanwhile, unless it is the campaign that is too large for this disk."""
        run.runner.abort()
        run.close()
        self._files.clear()
        was_too_large = self._ran_out_of_room == run.campaign
        is_full = not has_room_to_go_on(self._home)
        self._ran_out_of_room = None if is_full else run.campaign
        with suppress(JobLost):
            if was_too_large and not is_full:
                cause = f"the disk of the worker {self._presence.name} is too small for this campaign's temporary files"
                run.report(end=End(failure=cause))
            else:
                run.hand_back()
        if is_full:
            self._wait_for_room()

    def _heartbeat(self, run: CampaignRun, lease: Lease, done: threading.Event) -> None:
        if self._api.has_ended(lease) and not done.is_set():
            run.runner.abort()
