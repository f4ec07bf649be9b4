"""Open a data folder and its database, for the server or for an administrator's command."""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from alembic.util import CommandError
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from halfweave.core.disk import file_error, has_room
from halfweave.core.errors import DiskFullError, InputError, MachineError

from ..models.accounts import ADMINISTRATOR, User
from ..models.campaigns import Campaign
from ..models.search import search_text
from ..models.teams import Membership, Team
from ..settings import Settings
from .blobs import Blobs
from .database import Database, migrate
from .database_record import check_is_the_servers, check_setting_is_not_missing, no_installation, write_record

_CAMPAIGNS_AT_ONCE = 100


@dataclass(frozen=True)
class Installation:
    settings: Settings
    database: Database
    blobs: Blobs

    @classmethod
    def open(cls, settings: Settings) -> "Installation":
        """Makes, fills and migrates it as needed. A server has to start on a full disk, for people to delete."""
        with _explained(settings):
            check_setting_is_not_missing(settings)
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = Database(settings.database)
            database.shrink_on_delete()
            with database.write_even_if_full() as session:
                migrate(session.connection())
                _ensure_administrator(session)
                blobs = Blobs(settings.data / "blobs")
            database.keep_reserve()
            with suppress(DiskFullError):  # the next start goes on with it
                _fill_in_search_texts(database)
            return cls(settings, database, blobs)

    @classmethod
    def open_existing(cls, settings: Settings) -> "Installation":
        """Never makes a new one: that would give accounts that no server knows, or an empty backup."""
        with _explained(settings):
            if not (settings.data / "blobs").is_dir():
                cause = "no server has used this data folder; start `halfweave serve` first, or name its folder"
                raise InputError(f"{cause} with --data", str(settings.data))
            check_setting_is_not_missing(settings)
            if settings.sqlite_file and not Path(settings.sqlite_file).is_file():
                raise no_installation(settings)
            with Database(settings.database).read() as session:
                check_is_the_servers(settings, session)
        return cls.open(settings)

    def record_database(self) -> None:
        """Says that the data folder belongs with this database from now on."""
        with self.database.write_even_if_full() as session:
            write_record(self.settings, session)

    @property
    def is_disk_full(self) -> bool:
        """Uploads and the local worker need the temporary folder, and PostgreSQL can have a disk of its own."""
        folders = (self.settings.data, Path(tempfile.gettempdir()))
        return self.database.was_full_just_now or not all(map(has_room, folders))

    @property
    def address(self) -> str:
        """Where links lead: the public address, or where the server last listened."""
        lock = self.settings.data / "server.lock"
        return self.settings.public_address or (lock.read_text() if lock.exists() else "")


@contextmanager
def locking_data_folder(settings: Settings, address: str = "") -> Iterator[None]:
    """No other server can use the data folder meanwhile."""
    path = settings.data / "server.lock"
    with _explained(settings):
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = path.open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MachineError("another server is using this data folder", str(settings.data)) from None
        if address and address != path.read_text():
            lock.truncate(0)
            print(address, end="", file=lock, flush=True)
        yield


@contextmanager
def _explained(settings: Settings) -> Iterator[None]:
    place = str(settings.data)
    try:
        yield
    except OSError as error:
        raise file_error(error, "it cannot be the data folder", place) from None
    except CommandError as error:
        raise InputError(f"the database is from a later version of Halfweave: {error}", place) from None
    except (SQLAlchemyError, ImportError, ValueError) as error:
        place = "HALFWEAVE_DATABASE_URL" if settings.database_url else place
        raise MachineError(f"the database cannot be opened: {str(error).splitlines()[0]}", place) from None


def _fill_in_search_texts(database: Database) -> None:
    """Campaigns that release 0.1.0 has stored have none."""
    missing = select(Campaign).where(Campaign.search_text.is_(None)).limit(_CAMPAIGNS_AT_ONCE)
    while True:
        with database.write() as session:
            campaigns = session.scalars(missing).all()
            for campaign in campaigns:
                campaign.search_text = search_text(session.connection(), campaign)
        if not campaigns:
            return


def _ensure_administrator(session: Session) -> None:
    """Makes the account of the sign-in link and of HALFWEAVE_ADMIN_TOKEN, with a team of its own."""
    if session.get(User, ADMINISTRATOR) is None:
        team = Team(name=ADMINISTRATOR)
        session.add_all([User(id=ADMINISTRATOR, name=ADMINISTRATOR, is_administrator=True), team])
        session.flush()
        session.add(Membership(team_id=team.id, user_id=ADMINISTRATOR, role="owner"))
