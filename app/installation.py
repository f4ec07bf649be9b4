"""Open a data folder and its database, for the server or for an administrator's command."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from alembic.util import CommandError
from sqlalchemy.exc import SQLAlchemyError

from halfweave.errors import InputError, MachineError

from .accounts.service import ensure_administrator
from .blobs import Blobs
from .database import Database, migrate
from .settings import Settings


@dataclass(frozen=True)
class Installation:
    settings: Settings
    database: Database
    blobs: Blobs

    @classmethod
    def open(cls, settings: Settings) -> "Installation":
        """Fills and migrates it as needed."""
        with _explained(settings):
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = Database(settings.database)
            with database.write() as session:
                migrate(session.connection())
                ensure_administrator(session)
            return cls(settings, database, Blobs(settings.data / "blobs"))

    @property
    def address(self) -> str:
        """Where links lead: the public address, or where the server last listened."""
        lock = self.settings.data / "server.lock"
        return self.settings.public_address or (lock.read_text() if lock.exists() else "")


@contextmanager
def alone_in(settings: Settings, address: str = "") -> Iterator[None]:
    """No other server can use the data folder meanwhile."""
    with _explained(settings):
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (settings.data / "server.lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MachineError("another server is using this data folder", str(settings.data)) from None
        if address:
            lock.truncate(0)
            print(address, end="", file=lock, flush=True)
        yield


@contextmanager
def _explained(settings: Settings) -> Iterator[None]:
    place = str(settings.data)
    try:
        yield
    except OSError as error:
        raise InputError(f"it cannot be the data folder: {error.strerror}", place) from None
    except CommandError as error:
        raise InputError(f"the database is from a later version of Halfweave: {error}", place) from None
    except (SQLAlchemyError, ImportError, ValueError) as error:
        place = "HALFWEAVE_DATABASE_URL" if settings.database_url else place
        raise MachineError(f"the database cannot be opened: {str(error).splitlines()[0]}", place) from None
