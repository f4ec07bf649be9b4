"""Write all that an installation holds into one zip file, and read that into an empty one.

The file has a line of JSON for each row, so it moves between SQLite and PostgreSQL. It is read into the schema that
it was written from, and migrated from there.
"""

import base64
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from alembic.util import CommandError
from sqlalchemy import JSON, Connection, DateTime, LargeBinary, MetaData, Table, event, select, text
from sqlalchemy.exc import StatementError

from halfweave.core.disk import file_error
from halfweave.core.errors import InputError
from halfweave.core.writing import check_replaceable, replacing

from ..models.accounts import ADMINISTRATOR, User
from ..models.aspects import Aspect
from ..models.base import now
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from .blobs import digests_of
from .database import migrate
from .database_record import created_at, is_unused
from .installation import Installation
from .references import referenced_digests

FORMAT = 1
_MANIFEST = "manifest.json"
_TRANSIENT = ("alembic_version", "jobs", "workers")  # tables that no backup holds
_ROWS_AT_ONCE = 1000


def _schema(connection: Connection) -> MetaData:
    """Reads the schema as the database has it, whatever the models say today."""
    schema = MetaData()

    @event.listens_for(schema, "column_reflect")
    def keep_nulls(_inspector: object, _table: Table, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    schema.reflect(connection)
    return schema


def _kept_tables(connection: Connection) -> list[Table]:
    return [table for table in _schema(connection).sorted_tables if table.name not in _TRANSIENT]


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def back_up(installation: Installation, path: Path) -> dict[str, int]:
    """Gives the number of rows of each table. A running server's writes wait while the rows are copied."""
    _check_replaceable(installation, path)
    counts: dict[str, int] = {}
    with installation.blobs.staging() as folder:
        (folder / "blobs").mkdir()
        with installation.database.write() as session:
            connection = session.connection()
            for table in _kept_tables(connection):
                counts[table.name] = 0
                with (folder / f"{table.name}.jsonl").open("w") as lines:
                    for row in connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)).mappings():
                        print(json.dumps(dict(row), default=_as_text), file=lines)
                        counts[table.name] += 1
            stored = installation.blobs.stored()
            if absent := referenced_digests(session) - {blob.name for blob in stored}:
                cause = f"{len(absent)} uploaded files that the database names are not in this data folder"
                raise InputError(f"{cause}, so a backup would not restore", str(installation.settings.data))
            for blob in stored:
                (folder / "blobs" / blob.name).hardlink_to(blob)
            revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
        manifest = {"format": FORMAT, "revision": revision, "made_at": now().isoformat(), "rows": counts}
        (folder / _MANIFEST).write_text(json.dumps(manifest))
        _zip(folder, path)
    return counts


def _check_replaceable(installation: Installation, path: Path) -> None:
    """With other settings than the server's, a command can find another installation, which must not take its place."""
    check_replaceable(path, lambda _: _installation_in(path) is not None, "a backup")
    with installation.database.read() as session:
        if _installation_in(path) not in (None, created_at(session)):
            cause = f"this is a backup of another installation than the one in {installation.settings.data}"
            raise InputError(f"{cause}; check the settings, or write somewhere else", str(path))


def _installation_in(path: Path) -> datetime | None:
    """Gives the time at which the backup's installation was created, or None if this is no backup."""
    if path.is_file():
        with suppress(InputError), _reading(path) as archive, archive.open(f"{User.__tablename__}.jsonl") as lines:
            for user in map(json.loads, lines):
                if user["id"] == ADMINISTRATOR:
                    return datetime.fromisoformat(user["created_at"]).replace(tzinfo=UTC)
    return None


def _zip(folder: Path, path: Path) -> None:
    """An earlier backup of that name stays whole until this one is. Only its owner can read it."""
    with (
        replacing(path, mode=0o600) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for file in filter(Path.is_file, folder.rglob("*")):
            archive.write(file, file.relative_to(folder))


def check_is_backup(path: Path) -> None:
    """Call it first, so that no data folder is made for a file that is none."""
    with _reading(path) as archive:
        archive.getinfo(_MANIFEST)


def restore(installation: Installation, path: Path) -> dict[str, int]:
    """Restores all of it, or nothing."""
    with _reading(path) as archive, installation.blobs.staging() as folder, installation.database.write() as session:
        if not is_unused(session, Campaign, Kernel, Aspect):
            cause = "this installation has users, kernels or campaigns already; restore into an empty one"
            raise InputError(cause, str(installation.settings.data))
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] != FORMAT:
            raise CommandError
        connection = session.connection()
        _schema(connection).drop_all(connection)
        migrate(connection, manifest["revision"])
        for table in _kept_tables(connection):
            _fill(connection, table, archive)
        migrate(connection)
        digests = _unpacked_blobs(archive, folder)
        if absent := referenced_digests(session) - set(digests.values()):
            raise KeyError(f"the file {min(absent)} is missing")
        installation.blobs.adopt(folder, digests)
        return dict(manifest["rows"])


def _fill(connection: Connection, table: Table, archive: zipfile.ZipFile) -> None:
    readers: dict[str, Callable[[str], Any]] = {}
    for column in table.columns:
        if isinstance(column.type, DateTime):
            readers[column.name] = datetime.fromisoformat
        elif isinstance(column.type, LargeBinary):
            readers[column.name] = base64.b64decode
    with archive.open(f"{table.name}.jsonl") as lines:
        while rows := list(map(json.loads, islice(lines, _ROWS_AT_ONCE))):
            for row in rows:
                row |= {name: read(row[name]) for name, read in readers.items() if row[name] is not None}
            connection.execute(table.insert(), rows)


def _unpacked_blobs(archive: zipfile.ZipFile, folder: Path) -> dict[str, str]:
    """Gives their hashes, under numbers for names: the archive's own names are not to be trusted."""
    members = [name for name in archive.namelist() if name.startswith("blobs/") and not name.endswith("/")]
    for number, member in enumerate(members):
        with archive.open(member) as source, (folder / str(number)).open("wb") as target:
            shutil.copyfileobj(source, target)
    return digests_of(folder, map(str, range(len(members))))


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise file_error(error, "it cannot be restored", str(path)) from None
    except CommandError:
        raise InputError("this backup is from a later version of Halfweave", str(path)) from None
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, StatementError) as error:
        cause = str(error.args[0]).partition("\n")[0]
        raise InputError(f"this is no backup of Halfweave, or a damaged one: {cause}", str(path)) from None
