"""Find campaigns for those who may see them, and describe them."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from fastapi import HTTPException
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Row, Text, bindparam, cast, select
from sqlalchemy.orm import Session

from halfweave.problem.summary import progress

from ..accounts.callers import Caller, missing
from ..accounts.models import User
from ..devices.service import Fleet
from ..teams.models import Rank, Team
from .models import OPEN, Campaign, Kind, State, Variant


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
    progress: Progress
    revision: int = Field(description="Grows whenever the results change.")
    device: str | None
    workers: list[str] = Field(description="Those that work on it now.")
    kernel: str | None
    aspect: str | None
    files: list[str]
    warnings: list[str]
    created_at: datetime

    @cached_property
    def as_json(self) -> str:
        return self.model_dump_json()


def find_campaign(session: Session, caller: Caller, id_: str, rank: Rank) -> Campaign:
    if (campaign := session.get(Campaign, id_)) is None:
        raise missing("campaign")
    caller.need(rank, campaign.team_id, "campaign", campaign.id)
    return campaign


def find_variant(session: Session, campaign: Campaign, key: str) -> Variant:
    if (variant := session.get(Variant, (campaign.id, key))) is None:
        raise HTTPException(404, "the campaign has no variant of this id")
    return variant


# What CampaignOut is made of, under its names. Lists need it by the hundred, which is too slow as ORM objects.
_DESCRIBED = (
    select(Campaign.id, Campaign.name, Campaign.team_id, Campaign.state, Campaign.verdict, Campaign.created_at)
    .add_columns(Campaign.choice, Campaign.chosen_by, Campaign.revision, Campaign.measured, Campaign.worked)
    .add_columns(Campaign.failure.label("message"), Campaign.device_model.label("device"), Campaign.device_wish)
    .add_columns(Campaign.kernel_id.label("kernel"), Campaign.aspect_id.label("aspect"))
    .add_columns(cast(Campaign.listed, Text).label("listed"), cast(Campaign.files, Text).label("files"))
    .add_columns(Campaign.kind, Campaign.tags)
    .add_columns(Team.name.label("team"), User.name.label("submitted_by"))
    .join_from(Campaign, Team)
    .join_from(Campaign, User)
)
_ONE = _DESCRIBED.where(Campaign.id == bindparam("id"))
_NEWEST = (
    _DESCRIBED.where(Campaign.team_id.in_(bindparam("teams", expanding=True)), Campaign.kind != "trial")
    .order_by(Campaign.created_at.desc())
    .limit(bindparam("limit"))
    .offset(bindparam("offset"))
)


def newest_first(
    session: Session, team_ids: Sequence[str], limit: int, offset: int, *conditions: ColumnElement[bool]
) -> list[CampaignOut]:
    query = _NEWEST.where(*conditions) if conditions else _NEWEST
    rows = session.connection().execute(query, {"teams": team_ids, "limit": limit, "offset": offset}).all()
    fleet = Fleet(session)
    return [_described(fleet, row) for row in rows]


def describe(session: Session, caller: Caller, id_: str) -> CampaignOut:
    session.flush()
    if (row := session.connection().execute(_ONE, {"id": id_}).first()) is None:
        raise missing("campaign")
    caller.need("guest", row.team_id, "campaign", id_)
    if caller.rank_in(row.team_id, id_) == "guest":  # who learns nothing of the inputs or of the machines
        return CampaignOut(**{**vars(_as_stored(row)), "files": [], "tags": []})
    return _described(Fleet(session), row)


def _described(fleet: Fleet, row: Row[*tuple[Any, ...]]) -> CampaignOut:
    stored = _as_stored(row)
    if stored.state not in OPEN:
        return stored
    message = fleet.awaited_by(stored.id, stored.device, row.device_wish)
    return CampaignOut(**{**vars(stored), "message": message, "workers": fleet.working_on(stored.id)})


@lru_cache(maxsize=4096)
def _as_stored(row: Row[*tuple[Any, ...]]) -> CampaignOut:
    """Most rows of a list are as they were when it was last asked for."""
    listed = json.loads(row.listed)
    share = progress(row.measured, listed["count"], row.worked, listed["seconds"] or math.inf)
    done = Progress(
        measured=row.measured, space=listed["space"], seconds=row.worked, fraction=1 if row.state == "done" else share
    )
    derived = {"progress": done, "files": list(json.loads(row.files)), "warnings": listed["warnings"], "workers": []}
    return CampaignOut.model_validate(row._asdict() | derived | {"tags": row.tags.split(",")[1:-1]})
