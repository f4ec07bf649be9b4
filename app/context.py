"""What every route can reach."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from halfweave.runner.confinement import Confinement
from halfweave.runner.handle import Runner

from .accounts.throttle import Throttle
from .accounts.tokens import OwnTokens
from .campaigns.drawings import Drawings
from .installation import Installation
from .jobs.doorbell import Doorbell

_PARSERS, _WAITING_PARSERS = 2, 14  # The rest of the server's 40 threads stays free for other requests.


class Context:
    def __init__(self, installation: Installation, confinement: Confinement, *, is_exposed: bool) -> None:
        self.settings = settings = installation.settings
        self.database = installation.database
        self.blobs = installation.blobs
        self.confinement = confinement
        self.needs_confinement = is_exposed and not settings.allow_unconfined
        self.tokens = OwnTokens(settings)
        self.throttle = Throttle()
        self.doorbell = Doorbell(settings.broker)
        self.drawings = Drawings(settings.database)
        self._parsers = threading.Semaphore(_PARSERS)
        self._queue = threading.Semaphore(_PARSERS + _WAITING_PARSERS)

    @contextmanager
    def parser(self, folder: Path) -> Iterator[Runner]:
        """A child process that can read this folder of uploads, and nothing else of the server's."""
        if not self._queue.acquire(blocking=False):
            raise HTTPException(429, "many uploads are being checked; send this again shortly", {"Retry-After": "5"})
        try:
            with self._parsers, Runner(self.confinement.reading(folder)) as runner:
                yield runner
        finally:
            self._queue.release()

    def address(self, request: Request) -> str:
        """For links that people pass on."""
        return self.settings.public_address or str(request.base_url).rstrip("/")


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


WithContext = Annotated[Context, Depends(_context)]
