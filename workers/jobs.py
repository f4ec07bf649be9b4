"""Claim jobs for as long as there are any, and keep each one's lease alive."""

import logging
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from halfweave.core.disk import has_room, naming_full_disk
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError, MachineError
from halfweave.runner.confinement import Confinement
from halfweave.runner.handle import Runner
from halfweave.runner.process import Aborted
from halfweave.service.protocol import HEARTBEAT_SECONDS, End, Lease, Presence

from .api import Api, JobLost
from .files import Files
from .periodic import every
from .share import Share

_WARM_SECONDS = 20  # for which an idle worker keeps its runner, the device's memory and campaigns' files
_ROOM_TO_GO_ON = 64 * 2**20

logger = logging.getLogger(__name__)


class Unfit(MachineError):
    """This worker would fail every campaign that it took."""


class Jobs:
    def __init__(self, api: Api, presence: Presence, confinement: Confinement, home: Path) -> None:
        self.stopping = api.stopping
        self._api = api
        self.presence = self._presence = presence  # the first has no device while the disk is full
        self._home = home
        self._ran_out_of_room: str | None = None  # the campaign that has, on a disk that was not full without it
        self._files = Files(api, home / "fetched")
        assert presence.device is not None
        self._device = presence.device
        self._new_share = partial(Share, api, self._files, presence.device, confinement, home)
        self._share = self._new_share()
        self._busy = threading.Lock()
        self._idle_since = time.monotonic()

    def do_all(self) -> None:
        with self._busy:
            try:
                while True:
                    if not has_room(self._home):
                        self._wait_for_room()
                    if self.stopping.is_set() or not (lease := self._api.claim(self._presence)):
                        break
                    self._do(lease)
                    self._idle_since = time.monotonic()
            except Unfit:
                raise
            except HalfweaveError as error:
                logger.warning("%s", error)

    def _has_room_to_go_on(self) -> bool:
        return has_room(self._home, min(_ROOM_TO_GO_ON, shutil.disk_usage(self._home).total // 8))

    def _wait_for_room(self) -> None:
        logger.error("The disk that holds %s is full. This worker waits until there is room.", self._home)
        self.presence = self._presence.model_copy(update={"device": None, "problem": "its disk is full"})
        while not (self._has_room_to_go_on() or self.stopping.wait(1)):
            pass
        self.presence = self._presence

    def cool_down(self) -> None:
        if self._busy.acquire(blocking=False):
            try:
                if time.monotonic() - self._idle_since > _WARM_SECONDS:
                    self._files.clear()
                    if self._share.campaign:
                        self._start_afresh()
            finally:
                self._busy.release()

    def close(self) -> None:
        self._share.close()

    def _start_afresh(self) -> None:
        self._share.runner.abort()  # so that it is not used again, even if no new one can be had
        self._share.close()
        self._share = self._new_share()

    def _do(self, lease: Lease) -> None:
        if self._share.campaign not in (None, lease.campaign) or self._share.runner.aborted:
            self._start_afresh()
        share, done, may_be_ours = self._share, threading.Event(), True
        logger.info("campaign=%s job=%s starts", lease.campaign, lease.id)
        try:
            beat = partial(self._beat, share, lease, done)
            with every(min(HEARTBEAT_SECONDS, lease.expires_after / 4), beat), naming_full_disk():
                share.work(lease, self.stopping)
            self._ran_out_of_room = None
            return
        except DiskFullError:
            done.set()
            self._hand_back(share)
            return
        except (JobLost, Aborted):
            logger.info("campaign=%s job=%s is called off", lease.campaign, lease.id)
            failure = None
        except InputError as error:
            failure, may_be_ours = str(error), False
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
        share.runner.abort()
        if failure:
            problem = may_be_ours and self._own_problem()
            with suppress(JobLost):
                share.report(end=End() if problem else End(failure=failure))
            if problem:
                raise Unfit(f"this worker can no longer work: {problem}")
        self._start_afresh()

    def _hand_back(self, share: Share) -> None:
        """Its campaign goes to others meanwhile, unless it is the campaign that is too large for this disk."""
        share.runner.abort()
        share.close()
        self._files.clear()
        was_too_large, is_full = self._ran_out_of_room == share.campaign, not self._has_room_to_go_on()
        self._ran_out_of_room = None if is_full else share.campaign
        with suppress(JobLost):
            if was_too_large and not is_full:
                cause = f"the disk of the worker {self._presence.name} is too small for this campaign's temporary files"
                share.report(end=End(failure=cause))
            else:
                share.hand_back()
        if is_full:
            self._wait_for_room()

    def _own_problem(self) -> str | None:
        """Whether a failure was this machine's, and not the campaign's."""
        try:
            with tempfile.TemporaryFile() as file:
                file.write(bytes(2**20))
            with Runner() as runner:
                same = runner.choose_device(str(self._device.number)).model == self._device.model
        except (OSError, HalfweaveError) as error:
            return str(error)
        return None if same else "its devices have changed"

    def _beat(self, share: Share, lease: Lease, done: threading.Event) -> None:
        if self._api.has_ended(lease) and not done.is_set():
            share.runner.abort()
