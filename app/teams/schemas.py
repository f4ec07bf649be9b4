"""Teams, members and invitations, as the API takes and gives them."""

from pydantic import BaseModel, Field

from ..models.teams import Role
from ..schemas import Days, In, Out

WHICH_TEAM = "Its name or id. The default is the first that you joined as a member or owner."


class TeamIn(In):
    name: str


class RoleIn(In):
    role: Role


class InvitationIn(In):
    role: Role = "member"
    name: str | None = Field(None, description="Whom it is for, as a note to the team's owners.")
    days: Days = 7


class MemberOut(Out):
    name: str
    role: Role


class TeamOut(BaseModel):
    id: str
    name: str
    role: Role = Field(description="Yours.")
