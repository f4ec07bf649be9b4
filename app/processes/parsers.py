"""Confined child processes that check uploads. Each has one folder, and serves one upload."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastapi import HTTPException

from halfweave.runner.confinement import Confinement
from halfweave.runner.handle import Runner

from ..storage.blobs import Blobs

_AT_ONCE, _WAITING = 2, 14  # The rest of the server's 40 threads stays free for other requests.


class Parsers:
    def __init__(self, blobs: Blobs, confinement: Confinement) -> None:
        self._blobs = blobs
        self._confinement = confinement
        self._working = threading.Semaphore(_AT_ONCE)
        self._queue = threading.Semaphore(_AT_ONCE + _WAITING)
        self._spare: list[tuple[ExitStack, Path, Runner]] = []
        self._sparing = threading.Lock()

    def start_spare(self) -> None:
        """A child takes longer to load than to check a campaign, so the next one loads beforehand."""
        with self._sparing:
            if not self._spare:
                self._spare.append(self._new())

    def close(self) -> None:
        for stack, _, _ in self._spare:
            stack.close()

    @contextmanager
    def one(self) -> Iterator[tuple[Path, Runner]]:
        """An empty folder for the upload, and a child that can read nothing else of the server's."""
        if not self._queue.acquire(blocking=False):
            raise HTTPException(429, "many uploads are being checked; send this again shortly", {"Retry-After": "5"})
        try:
            with self._working:
                with self._sparing:
                    stack, folder, runner = self._spare.pop() if self._spare else self._new()
                with stack:
                    yield folder, runner
        finally:
            self._queue.release()
            with suppress(OSError):  # This upload is stored by now. The next one will meet the fault, and name it.
                self.start_spare()

    def _new(self) -> tuple[ExitStack, Path, Runner]:
        stack = ExitStack()
        folder = stack.enter_context(self._blobs.staging())
        runner = stack.enter_context(Runner(self._confinement.reading(folder)))
        runner.warm_up(with_device=False)
        return stack, folder, runner
