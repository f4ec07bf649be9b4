"""Do jobs: fetch a campaign's files, run the search loop for a while, and post the results as they come."""

import logging
import os
import shutil
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from halfweave.errors import HalfweaveError, MachineError
from halfweave.outline import Setup
from halfweave.protocol import Lease, Measured, Presence, Report
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from halfweave.search.loop import Search

from .api import Api, JobLost
from .periodic import every

_FILES_KEPT = 64

logger = logging.getLogger(__name__)


class Jobs:
    def __init__(self, api: Api, presence: Presence, folder: Path) -> None:
        self.stopping = threading.Event()
        self._api = api
        self._presence = presence
        self._folder = folder
        # The runner stays warm between the jobs of one campaign.
        self._campaign: str | None = None
        self._runner = Runner()
        self._setup: Setup | None = None

    def do_all(self) -> None:
        """Until the server has no more."""
        try:
            while not self.stopping.is_set() and (lease := self._api.claim(self._presence)):
                with suppress(JobLost), every(lease.expires_after / 4, partial(self._api.report, lease, Report())):
                    self._api.report(lease, self._last_report(lease))
        except HalfweaveError as error:
            logger.warning("%s", error)
        finally:
            self._runner.close()
            self._campaign = None

    def _last_report(self, lease: Lease) -> Report:
        try:
            return self._work(lease)
        except HalfweaveError as error:
            failure = str(error)
        except OSError as error:
            failure = f"the worker {self._presence.name} failed: {error.strerror}"
        self._campaign = None
        return Report(last=True, failure=failure)

    def _work(self, lease: Lease) -> Report:
        end = time.monotonic() + lease.seconds
        if lease.campaign != self._campaign:
            self._runner.close()
            self._campaign, self._runner, self._setup = lease.campaign, Runner(), None
        runner = self._runner
        before = lease.worked - runner.clock()
        if self._setup is None:
            self._setup = self._prepare(lease)
        self._api.report(lease, Report(setup=self._setup))

        # Only now that the server knows the fingerprint has it added what earlier campaigns measured.
        search = Search(self._setup, self._api.history(lease), runner, lambda: before + runner.clock())
        for outcomes in search:
            measured = tuple(
                Measured(measurement=one, sources={name: text.decode("latin-1") for name, text in sources.items()})
                for one, sources in outcomes
            )
            self._api.report(lease, Report(worked=before + runner.clock(), measured=measured))
            if time.monotonic() > end or self.stopping.is_set():
                break
        return Report(worked=before + runner.clock(), last=True, stopped=search.stopped)

    def _prepare(self, lease: Lease) -> Setup:
        device = self._presence.device
        assert device is not None
        setup = self._runner.load(Target.inside(self._lay_out(lease), lease.file), str(device.number))
        if setup.device.model != device.model:
            raise MachineError(f"the devices of the worker {self._presence.name} have changed; start it again")
        return self._runner.prepare(setup)

    def _lay_out(self, lease: Lease) -> Path:
        fetched, folder = self._folder / "fetched", self._folder / "campaign"
        fetched.mkdir(exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        for name, digest in lease.files.items():
            if not (kept := fetched / digest).exists():
                (draft := fetched / "draft").write_bytes(self._api.fetch(digest))
                draft.replace(kept)
            os.utime(kept)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).hardlink_to(kept)
        for stale in sorted(fetched.iterdir(), key=lambda file: -file.stat().st_mtime)[_FILES_KEPT:]:
            stale.unlink()
        return folder
