"""A person's own account as the API shows it, and what the sign-in forms send."""

from pydantic import BaseModel, Field

from ..schemas import In
from ..teams.schemas import TeamOut


class Me(BaseModel):
    name: str
    is_administrator: bool
    has_password: bool
    teams: list[TeamOut]


class PasswordIn(In, json_schema_extra={"examples": [{"current": "", "password": ""}]}):
    current: str = Field("", description="Not needed by `admin`, until it has one.")
    password: str


class SignIn(In):
    name: str
    password: str


class LinkUse(In):
    token: str
    name: str = ""
    password: str = ""
    make_default: bool = False  # the team that they join
