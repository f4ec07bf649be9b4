"""Confined child processes that check uploads. Each has one folder, and serves one upload."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fastapi import HTTPException

from halfweave.runner.confinement import Confinement
from halfweave.runner.handle import Runner

from ..storage.blobs import Blobs

_AT_ONCE, _WAITING = 2, 14  # The rest of the server's 40 threads stays free for other requests.


class _Parser(NamedTuple):
    folder: Path
    runner: Runner
    cleanup: ExitStack


class Parsers:
    def __init__(self, blobs: Blobs, confinement: Confinement) -> None:
        self._blobs = blobs
        self._confinement = confinement
        self._working = threading.Semaphore(_AT_ONCE)
        self._queue = threading.Semaphore(_AT_ONCE + _WAITING)
        self._spare: _Parser | None = None
        self._spare_lock = threading.Lock()

    def start_spare(self) -> None:
        """A child takes longer to load than to check a campaign, so the next one loads beforehand."""
        with self._spare_lock:
            if self._spare is None:
                self._spare = self._start()

    def close(self) -> None:
        if self._spare:
            self._spare.cleanup.close()

    @contextmanager
    def borrow(self) -> Iterator[tuple[Path, Runner]]:
        """Gives an empty folder for the upload, and a child that can read nothing else of the server's."""
        if not self._queue.acquire(blocking=False):
            raise HTTPException(429, "many uploads are being checked; send this again shortly", {"Retry-After": "5"})
        try:
            with self._working:
                with self._spare_lock:
                    parser = self._spare or self._start()
                    self._spare = None
                with parser.cleanup:
                    yield parser.folder, parser.runner
        finally:
            self._queue.release()
            with suppress(OSError):  # This upload is stored by now. The next one will meet the fault, and name it.
                self.start_spare()

    def _start(self) -> _Parser:
        cleanup = ExitStack()
        folder = cleanup.enter_context(self._blobs.staging())
        runner = cleanup.enter_context(Runner(self._confinement.reading(folder)))
        runner.warm_up(with_device=False)
        return _Parser(folder, runner, cleanup)
