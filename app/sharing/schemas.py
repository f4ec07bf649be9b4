"""Links, comments and the team's choice, as the API takes and gives them."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from ..schemas import Days, In, Out

MAX_COMMENT = 10_000


class LinkIn(In):
    name: str | None = Field(None, description="Whom it is for, as a note to the team.")
    days: Days | None = Field(None, description="Until it expires. The default is never.")


class CommentIn(In):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_COMMENT)]
    variant: str | None = Field(None, description="Its id. Without one, the comment is on the whole campaign.")


class CommentOut(Out):
    id: str
    author: str
    variant: str | None
    text: str
    created_at: datetime


class ChoiceIn(In):
    variant: str
    budget: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="That it has to be within. The default is the campaign's own."
    )
