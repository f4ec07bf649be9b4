"""What the API's bodies have in common."""

from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from halfweave.core.errors import InputError

from .models.base import now

MAX_NAME = 200

Days = Annotated[float, Field(gt=0, le=3650)]


class In(BaseModel, extra="forbid"):
    pass


class Out(BaseModel):
    model_config = ConfigDict(from_attributes=True)


def checked_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"a name has 1 to {MAX_NAME} printable characters", "name")
    return name


def after(days: float | None) -> datetime | None:
    return None if days is None else now() + timedelta(days=days)
