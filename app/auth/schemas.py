"""Tokens and links, as the API takes and gives them."""

from datetime import datetime

from pydantic import Field

from ..models.teams import Role
from ..schemas import Days, In, Out


class TokenIn(In, json_schema_extra={"examples": [{"name": "nightly build", "days": 90}]}):
    name: str = Field(description="What it is for.")
    days: Days | None = Field(None, description="Days until it expires. The default is never.")


class TokenOut(Out):
    id: str
    name: str
    role: Role | None = Field(description="The role that an invitation gives.")
    created_at: datetime
    expires_at: datetime | None


class NewToken(TokenOut):
    secret: str = Field(description="The token or the link. It is shown only this once.")
