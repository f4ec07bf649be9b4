"""What every route can reach."""

import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from halfweave.core.disk import has_room
from halfweave.runner.confinement import Confinement

from .accounts.throttle import Throttle
from .accounts.tokens import OwnTokens
from .campaigns.drawings import Drawings
from .installation import Installation
from .jobs.doorbell import Doorbell
from .parsers import Parsers

DISK_FULL = "the server's disk is full; delete campaigns or free some room, and all work goes on"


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
        self.drawings = Drawings(settings.database, installation.blobs)
        self.parsers = Parsers(installation.blobs, confinement)

    @property
    def is_disk_full(self) -> bool:
        """Uploads and the local worker need the temporary folder, and PostgreSQL can have a disk of its own."""
        folders = (self.settings.data, Path(tempfile.gettempdir()))
        return self.database.was_full_just_now or not all(map(has_room, folders))

    def address(self, request: Request) -> str:
        """For links that people pass on."""
        return self.settings.public_address or str(request.base_url).rstrip("/")


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


WithContext = Annotated[Context, Depends(_context)]
