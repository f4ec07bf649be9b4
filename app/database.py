"""The database, and what its tables have in common.

Statements that run every second are built once, at module level: building one takes longer than running it.
"""

import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from importlib import resources
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    Dialect,
    Engine,
    ForeignKey,
    MetaData,
    Text,
    TypeDecorator,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, Session, mapped_column

Json = dict[str, Any]

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_WRITERS_LOCK = 0x48616C66  # any number that no other user of the database takes


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """Stored as UTC without a zone, which is all that SQLite can hold."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(TypeDecorator[str]):
    """PostgreSQL refuses a NUL even in a comparison, and no database takes half of a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)


class Base(DeclarativeBase):
    # Named constraints can be changed by a later migration, also on SQLite.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {str: Words, datetime: Moment, Json: JSON(none_as_null=True), list[str]: JSON}


class Identified:
    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: secrets.token_hex(8), sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now)


def belonging_to(table: str, **options: Any) -> MappedColumn[Any]:
    """The id of a row that takes this one with it when it is deleted."""
    return mapped_column(Words, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Database:
    """Writers take turns, on PostgreSQL as on SQLite. So what one reads stays true until it commits."""

    def __init__(self, url: str) -> None:
        self._reading, self._writing = _engines(url)
        # Threads queue here: SQLite would have them poll, and on PostgreSQL each would hold a connection.
        self._turn = threading.Lock()
        # On SQLite a commit waits for readers, and a reader's garbage collection can wait for that connection.
        self._turn_on_sqlite = self._turn if self._reading.name == "sqlite" else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """With no transaction: each statement sees what is committed by then."""
        with self._turn_on_sqlite, Session(self._reading, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open it for as short as can be."""
        with self._turn, self._transaction("pg_advisory_xact_lock") as session:
            yield session

    @contextmanager
    def write_rows(self) -> Iterator[Session]:
        """For what workers send every second. On PostgreSQL these run side by side, and lock the rows they read."""
        with self._turn_on_sqlite, self._transaction("pg_advisory_xact_lock_shared") as session:
            yield session

    @contextmanager
    def _transaction(self, lock: str) -> Iterator[Session]:
        # Another process, such as an administrator's command, has to take turns too.
        begin = "BEGIN IMMEDIATE" if self._writing.name == "sqlite" else f"SELECT {lock}({_WRITERS_LOCK})"
        with Session(self._writing, expire_on_commit=False) as session, session.begin():
            session.connection().exec_driver_sql(begin)
            yield session


def _engines(url: str) -> tuple[Engine, Engine]:
    """One for reading, and one for writing."""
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
        event.listen(writing, "connect", lambda connection, _: connection.execute("PRAGMA foreign_keys = ON"))
    return reading, writing


def migrate(connection: Connection, revision: str = "head") -> None:
    config = Config()
    config.set_main_option("script_location", str(resources.files("halfweave.migrations")).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
