"""Which database a data folder belongs with, so that a missing setting never leads to a second, empty one."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError
from sqlalchemy import func, inspect, make_url, select
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError
from halfweave.core.writing import write_files

from ..models.accounts import ADMINISTRATOR, User
from ..models.base import Identified
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..settings import Settings

_SETTING = "HALFWEAVE_DATABASE_URL"


class DatabaseRecord(BaseModel):
    location: str | None  # with no password. None for the SQLite file in the data folder
    created_at: datetime  # tells installations apart, whatever names their hosts go by


def created_at(session: Session) -> datetime | None:
    """Gives the time at which the installation was created, or None for a database that holds none."""
    if not inspect(session.connection()).has_table(User.__tablename__):
        return None
    return session.scalar(select(User.created_at).filter_by(id=ADMINISTRATOR))


def is_unused(session: Session, *models: type[Identified]) -> bool:
    """Whether it has no user but the administrator, and no row in these tables."""
    if session.scalar(select(func.count(User.id))) != 1:
        return False
    return not any(session.scalar(select(func.count(model.id))) for model in models)


def _path(settings: Settings) -> Path:
    return settings.data / "database.json"


def _read(settings: Settings) -> DatabaseRecord | None:
    try:
        return DatabaseRecord.model_validate_json(_path(settings).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def write_record(settings: Settings, session: Session) -> None:
    location = None
    if settings.database_url:
        url = make_url(settings.database_url)
        location = url.set(query={}).render_as_string(hide_password=True)
    record = DatabaseRecord.model_validate({"location": location, "created_at": created_at(session)})
    if record != _read(settings):
        write_files({_path(settings): record.model_dump_json().encode()})


def check_setting_is_not_missing(settings: Settings) -> None:
    """Call it before anything is opened, since opening an SQLite file makes it."""
    if settings.database_url:
        return
    record = _read(settings)
    if record and record.location:
        raise InputError(f"this data folder belongs with the database {record.location}; set this to it", _SETTING)
    if record is None and not Path(settings.sqlite_file or "").exists() and any(settings.data.glob("blobs/??/*")):
        raise InputError("this data folder has uploaded files and no database; set this as the server has it", _SETTING)


def check_is_the_servers(settings: Settings, session: Session) -> None:
    record, found = _read(settings), created_at(session)
    if found is None:
        raise no_installation(settings)
    if record and record.created_at != found:
        location = record.location or "the SQLite file in it"
        raise InputError(f"this is not the database of the data folder {settings.data}, which is {location}", _SETTING)
    # With no record, an empty database may be one that a command has made by mistake, or a restore that has failed.
    if record is None and is_unused(session, Campaign, Kernel):
        raise no_installation(settings)


def no_installation(settings: Settings) -> InputError:
    cause = f"no server has used this database; give {_SETTING} and --data as the server has them"
    place = _SETTING if settings.database_url else str(settings.data)
    return InputError(f"{cause}, or start `halfweave serve` first", place)
