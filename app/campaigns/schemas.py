"""Campaigns, as the API takes and gives them."""

from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from halfweave.report.headline import Headline

from ..models.campaigns import Kind, State
from ..schemas import In


class Progress(BaseModel):
    measured: int
    space: int
    seconds: float = Field(description="Working time so far. That of workers who work side by side counts once.")
    fraction: float = Field(description="From 0 to 1, by whichever end is nearer: the space's or the time's.")


class CampaignOut(BaseModel, frozen=True):
    id: str
    name: str
    team: str
    team_id: str
    submitted_by: str
    state: State
    kind: Kind = Field(description="The results of an `upload` were measured elsewhere.")
    tags: list[str]
    message: str | None = Field(description="Why it failed, or what it waits for.")
    verdict: str | None
    choice: str | None = Field(description="The id of the variant that the team has chosen.")
    chosen_by: str | None
    choice_budget: float | None = Field(description="The budget that it was chosen under, if one was given.")
    progress: Progress
    revision: int = Field(description="Grows whenever the results or the team's choice change.")
    comment_revision: int = Field(description="Grows whenever a comment is added or deleted.")
    device: str | None
    workers: list[str] = Field(description="Those that work on it now.")
    kernel: str | None
    aspect: str | None
    files: list[str]
    warnings: list[str]
    created_at: datetime
    # For the list's page. They follow the results by a few seconds, so the API leaves them out.
    headline: SkipJsonSchema[Headline | None] = Field(None, exclude=True)
    awaits_headline: SkipJsonSchema[bool] = Field(False, exclude=True)

    @cached_property
    def as_json(self) -> str:
        return self.model_dump_json()


class Again(In, json_schema_extra={"examples": [{"changes": {"quality": {"budget": 1e-4}}}]}):
    campaign: str | None = Field(None, description="A new text for the campaign file.")
    changes: dict[str, Any] = Field(
        {}, description="Merged into the campaign file, as in RFC 7396: null removes a key."
    )
    device: str | None = Field(None, description="The default is as before. An empty one means any.")


class Longer(In, json_schema_extra={"examples": [{}]}):
    seconds: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="The default is what it needs, and at least twice as many as it had.",
    )


class Tags(In, json_schema_extra={"examples": [{"tags": ["paper", "solver"]}]}):
    tags: list[str] | str = Field(description="A list, or one text with commas.")
    based_on: str | None = Field(
        None, description="The tags that you have edited, with commas. What others have changed since then is kept."
    )
