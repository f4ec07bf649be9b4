"""Connections and transactions, on SQLite or PostgreSQL.

Throughout the app, statements that run every second are built once, at module level: building one takes longer than
running it.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import resources
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import (
    Connection,
    Engine,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from halfweave.core.disk import has_room
from halfweave.core.errors import DiskFullError

from .reserve import Reserve

_WRITERS_LOCK = 0x48616C66  # any number that no other user of the database takes
_POSTGRESQL_DISK_FULL = "53100"
_FULL_SECONDS = 3


class Database:
    """Writers take turns, on PostgreSQL as on SQLite. So what one reads stays true until it commits."""

    def __init__(self, url: str) -> None:
        self._reading, self._writing = _engines(url)
        # Threads queue here: SQLite would have them poll, and on PostgreSQL each would hold a connection.
        self._turn = threading.Lock()
        # On SQLite a commit waits for readers, and a reader's garbage collection can wait for that connection.
        is_sqlite = self._reading.name == "sqlite"
        self._turn_on_sqlite = self._turn if is_sqlite else nullcontext()
        self._reserve = Reserve(Path(self._reading.url.database or "").absolute()) if is_sqlite else None
        self._full_at = -math.inf

    @property
    def was_full_just_now(self) -> bool:
        """Workers try to write more often than this, so it holds for as long as the disk is full."""
        return time.monotonic() - self._full_at < _FULL_SECONDS

    def keep_reserve(self) -> None:
        if self._reserve:
            with self._turn:
                self._reserve.top_up()

    def using_reserve(self, *, all_of_it: bool = False) -> AbstractContextManager[None]:
        return self._reserve.released(all_of_it=all_of_it) if self._reserve else nullcontext()

    def shrink_on_delete(self) -> None:
        """Otherwise SQLite keeps the pages of deleted rows. Changing that takes room for a copy, and can wait."""
        if self._reserve:
            with self._turn, self._reading.connect() as connection, suppress(OperationalError):
                if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar():
                    connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
                    connection.exec_driver_sql("VACUUM")

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Opens no transaction: each statement sees what is committed by then."""
        with self._turn_on_sqlite, Session(self._reading, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Opens a transaction that all other writers wait for, so keep it short."""
        with self._turn, self._transaction("pg_advisory_xact_lock") as session:
            yield session

    @contextmanager
    def write_even_if_full(self, *, many_rows: bool = False) -> Iterator[Session]:
        """Writes with the reserve's room: to delete, stop or revoke, and to sign in for that."""
        with self._turn, self.using_reserve(all_of_it=many_rows), self._transaction("pg_advisory_xact_lock") as session:
            yield session

    @contextmanager
    def write_rows(self) -> Iterator[Session]:
        """Writes what workers send every second. On PostgreSQL these run side by side, and lock the rows they read."""
        with self._turn_on_sqlite, self._transaction("pg_advisory_xact_lock_shared") as session:
            yield session

    @contextmanager
    def _transaction(self, lock: str) -> Iterator[Session]:
        # Another process, such as an administrator's command, has to take turns too.
        begin = "BEGIN IMMEDIATE" if self._writing.name == "sqlite" else f"SELECT {lock}({_WRITERS_LOCK})"
        try:
            with Session(self._writing, expire_on_commit=False) as session, session.begin():
                session.connection().exec_driver_sql(begin)
                yield session
        except OperationalError as error:
            if not self._is_full(error):
                raise
            self._full_at = time.monotonic()
            raise DiskFullError("the database's disk is full") from None

    def _is_full(self, error: OperationalError) -> bool:
        if self._reserve is None:
            return getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        # A journal that cannot even be made, or a quota, comes as another of SQLite's errors.
        name = getattr(error.orig, "sqlite_errorname", "")
        folder = Path(self._reading.url.database or "").parent
        is_other_failure = name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN"))
        return name == "SQLITE_FULL" or (is_other_failure and folder.is_dir() and not has_room(folder))


def _engines(url: str) -> tuple[Engine, Engine]:
    """Gives one engine for reading, and one for writing."""
    address = make_url(url)
    if address.drivername in ("postgres", "postgresql"):
        address = address.set(drivername="postgresql+psycopg")
    is_sqlite = address.get_backend_name() == "sqlite"
    # SQLite's default journal stays: before 3.51.3, WAL has a race that can corrupt the file.
    arguments = {"timeout": 60, "isolation_level": None} if is_sqlite else {"connect_timeout": 5}
    # The sweeper reads every second, so it is the one to find that connections are dead, and the pool drops them all.
    reading = create_engine(
        address, connect_args=arguments, isolation_level="AUTOCOMMIT", pool_size=10, max_overflow=35
    )
    writing = create_engine(address, connect_args=arguments, pool_size=10, max_overflow=35)
    event.listen(reading, "invalidate", lambda *_: writing.dispose())
    if is_sqlite:
        # A statement's own journal would go to a temporary file, whose disk may be the one that is full.
        pragmas = "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY"
        event.listen(writing, "connect", lambda connection, _: connection.executescript(pragmas))
    return reading, writing


def migrate(connection: Connection, revision: str = "head") -> None:
    config = Config()
    config.set_main_option("script_location", str(resources.files("halfweave.migrations")).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
