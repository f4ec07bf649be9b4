"""The base classes of the API's bodies, and the checks of fields that many of them have."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from halfweave.core.errors import InputError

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
