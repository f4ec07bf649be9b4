"""What every route can reach."""

from typing import Annotated

from fastapi import Depends, Request

from halfweave.runner.confinement import Confinement

from ..auth.throttle import Throttle
from ..auth.tokens import ServerTokens
from ..processes.doorbell import Doorbell
from ..processes.parsers import Parsers
from ..rendering.renderer import Renderer
from ..storage.installation import Installation
from ..storage.references import FileReferences


class Context:
    def __init__(self, installation: Installation, confinement: Confinement, *, is_exposed: bool) -> None:
        self._installation = installation
        self.settings = settings = installation.settings
        self.database = installation.database
        self.blobs = installation.blobs
        self.files = FileReferences(installation.database, installation.blobs)
        self.confinement = confinement
        self.needs_confinement = is_exposed and not settings.allow_unconfined
        self.tokens = ServerTokens(settings)
        self.throttle = Throttle()
        self.doorbell = Doorbell(settings.broker)
        self.renderer = Renderer(settings.database, installation.blobs)
        self.parsers = Parsers(installation.blobs, confinement)

    @property
    def is_disk_full(self) -> bool:
        return self._installation.is_disk_full

    def address(self, request: Request) -> str:
        """The server's address, for links that people pass on."""
        return self.settings.public_address or str(request.base_url).rstrip("/")


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


WithContext = Annotated[Context, Depends(_context)]
