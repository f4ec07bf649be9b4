"""Links, comments and the team's choice, as the API takes and gives them."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from ..schemas import Days, In, Out

MAX_COMMENT = 10_000


class LinkIn(In, json_schema_extra={"examples": [{"name": "reviewers", "days": 30}]}):
    name: str | None = Field(None, description="Who it is for, as a note to the team.")
    days: Days | None = Field(None, description="Days until it expires. The default is never.")


class CommentIn(In, json_schema_extra={"examples": [{"text": "Half is enough for the inputs."}]}):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_COMMENT)]
    variant: str | None = Field(None, description="Its id. Without one, the comment is on the whole campaign.")


class CommentOut(Out):
    id: str
    author: str
    variant: str | None
    text: str
    created_at: datetime


class ChoiceIn(In, json_schema_extra={"examples": [{"variant": "the id of a variant in the results"}]}):
    variant: str
    budget: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="The budget that it must meet. The default is the campaign's own."
    )
    replaces: str | None = Field(
        None,
        description="The id of the choice that you have seen, or an empty text if you have seen none."
        " If the team has chosen another since, the answer is 409.",
    )
