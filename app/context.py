"""What every route can reach."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session, sessionmaker

from .accounts.tokens import Tokens
from .blobs import Blobs
from .database import connect, migrate
from .jobs.doorbell import Doorbell
from .settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    # A route opens `database.begin()` for as short as it can: on SQLite, transactions take turns.
    database: sessionmaker[Session]
    blobs: Blobs
    doorbell: Doorbell
    tokens: Tokens

    @classmethod
    def open(cls, settings: Settings) -> "Context":
        """Fills and migrates the data folder as needed."""
        engine = connect(settings.database)
        migrate(engine)
        database = sessionmaker(engine, expire_on_commit=False)
        return cls(settings, database, Blobs(settings.data / "blobs"), Doorbell(settings.broker), Tokens.of(settings))


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


WithContext = Annotated[Context, Depends(_context)]
