"""What all tables have in common: their base class, their column types and their ids."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column

Json = dict[str, Any]
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """A time, stored as UTC without a zone, which is all that SQLite can hold."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


class SafeText(TypeDecorator[str]):
    """PostgreSQL refuses a NUL even in a comparison, and no database takes half of a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)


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
    type_annotation_map = {str: SafeText, datetime: UtcDateTime, Json: JSON(none_as_null=True), list[str]: JSON}


class Identified:
    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: secrets.token_hex(8), sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now)


def belonging_to(table: str, **options: Any) -> MappedColumn[Any]:
    """A foreign key whose row is deleted with the row that it names."""
    return mapped_column(SafeText, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)
