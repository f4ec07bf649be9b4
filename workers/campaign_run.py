"""One worker's run of a campaign: its runner and its copy of the history, which stay warm from job to job."""

import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from halfweave.core.devices import Device
from halfweave.problem.summary import Setup
from halfweave.report.verdict import verdict
from halfweave.results.measurement import Measurement
from halfweave.results.requests import Measured, MeasureRequest, Peers
from halfweave.results.results import Results
from halfweave.runner.confinement import Confinement
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from halfweave.search.loop import Search
from halfweave.service.protocol import End, Lease, News, Report

from .api import ServerApi
from .file_cache import FileCache


class CampaignRun:
    def __init__(self, api: ServerApi, files: FileCache, device: Device, confinement: Confinement, home: Path) -> None:
        """Its runner starts to load at once, before there is a campaign."""
        self._folder = Path(tempfile.mkdtemp(dir=home))
        self.runner = Runner(confinement.reading(self._folder))
        self.runner.warm_up(with_device=True)
        self.campaign: str | None = None
        self.lease: Lease
        self._api = api
        self._files = files
        self._device = device
        self._search: Search | None = None
        self._report_numbers = count(1)
        self._known_revision = 0
        self._taken: frozenset[str] = frozenset()
        self._clock_ahead = 0.0  # the campaign's working time, less this runner's

    def close(self) -> None:
        self.runner.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def work(self, lease: Lease, stopping: threading.Event) -> None:
        """Does one job, up to its last report."""
        self.lease = lease
        self.campaign = lease.campaign
        turn_ends = time.monotonic() + lease.seconds
        self._clock_ahead = lease.worked - self._clock()
        if self._search is None:
            self._search = self._start()
        else:
            self.report()
        search = self._search
        if lease.is_trial:
            self._run_trial(search)
            return
        search.stopped = None  # the server may have known better
        while (outcomes := search.step(Peers(lease.peers, self._taken), self._reserve)) is not None:
            if outcomes:
                self.report(
                    measured=[Measured(measurement=measurement, export=export) for measurement, export in outcomes]
                )
            if outcomes and (time.monotonic() > turn_ends or stopping.is_set()):
                self.report(end=End())
                return
        if search.stopped is None:
            self.report(end=End(crowded=True))
            return
        results = Results(search.history.summary, self._device, search.history.latest.values(), search.stopped)
        self.report(end=End(stopped=search.stopped, verdict=verdict(results)))

    def _run_trial(self, search: Search) -> None:
        original = search.history.summary.space.original
        self.report(wanted=[original.key])
        ((measurement, export),) = self.runner.measure(MeasureRequest(variants=(original,)))
        end = (
            End(stopped="exhausted")
            if measurement.status == "ok"
            else End(failure=f"the original fails: {measurement.message}")
        )
        self.report(measured=[Measured(measurement=measurement, export=export)], end=end)

    def report(self, **parts: Any) -> News:
        report = Report(number=next(self._report_numbers), known=self._known_revision, worked=self._worked(), **parts)
        news = self._api.report(self.lease, report)
        if "end" not in parts:  # whose answer has no measurements
            self._known_revision = news.revision
            self._taken = frozenset(news.taken)
            self._clock_ahead = max(self._clock_ahead, news.worked - self._clock())
            if self._search and news.measurements:
                self._search.learn(map(Measurement.model_validate_json, news.measurements))
        return news

    def hand_back(self) -> None:
        """The time since the last report was lost to this machine, so the campaign is not charged for it."""
        self._api.report(self.lease, Report(number=next(self._report_numbers), known=self._known_revision, end=End()))

    def _clock(self) -> float:
        return self.runner.clock() - self._api.waited

    def _worked(self) -> float:
        return self._clock_ahead + self._clock()

    def _reserve(self, keys: Sequence[str]) -> frozenset[str]:
        return frozenset(self.report(wanted=keys).granted)

    def _start(self) -> Search:
        self._files.link_into(self.lease, self._folder)
        setup = self.runner.load(Target.inside(self._folder, self.lease.file), self._device)
        setup = self.runner.prepare(setup)
        if self.lease.worked:
            # Taking turns must not cost a campaign its time.
            self._clock_ahead = self.lease.worked - self._clock()
        # Only now that the server knows the fingerprint can it add what earlier campaigns measured.
        news = self.report(setup=setup)
        shared = Setup(summary=news.summary or setup.summary, device=setup.device)
        return Search(shared, map(Measurement.model_validate_json, news.measurements), self.runner, self._worked)
