"""Teams, members and invitations, as the API takes and gives them."""

from pydantic import BaseModel, Field

from ..models.teams import Role
from ..schemas import Days, In, Out

WHICH_TEAM = "Its name or id. Leave it out for your default team."


class TeamIn(In, json_schema_extra={"examples": [{"name": "solvers"}]}):
    name: str


class NewTeam(TeamIn):
    make_default: bool = Field(False, description="Whether it becomes your default team.")


class WhichTeam(In, json_schema_extra={"examples": [{"team": "solvers"}]}):
    team: str = Field(description="Its name or id.")


class RoleIn(In, json_schema_extra={"examples": [{"role": "member"}]}):
    role: Role


class InvitationIn(In, json_schema_extra={"examples": [{"role": "member", "days": 7}]}):
    role: Role = "member"
    name: str | None = Field(None, description="Who it is for, as a note to the team's owners.")
    days: Days = 7


class MemberOut(Out):
    name: str
    role: Role
    is_disabled: bool = Field(description="A disabled account cannot sign in, and does not count as an owner.")


class TeamOut(BaseModel):
    id: str
    name: str
    role: Role = Field(description="Your role in it.")
    is_default: bool = Field(description="Whether it gets your uploads that name no team.")
