"""Find campaigns for those who may see them, and describe them."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fastapi import HTTPException
from sqlalchemy import ColumnElement, Row, Text, bindparam, cast, select
from sqlalchemy.orm import Session

from halfweave.problem.summary import progress
from halfweave.results.measurement import Measurement

from ..auth.callers import Caller, not_found
from ..devices.service import Fleet
from ..models.accounts import User
from ..models.campaigns import OPEN, Campaign, Needs, Variant
from ..models.teams import Rank, Team
from .schemas import CampaignOut, Progress


def find_campaign(session: Session, caller: Caller, id_: str, rank: Rank) -> Campaign:
    if (campaign := session.get(Campaign, id_)) is None:
        raise not_found("campaign")
    caller.require(rank, campaign.team_id, "campaign", campaign.id)
    return campaign


def find_variant(session: Session, campaign: Campaign, key: str) -> Variant:
    if (variant := session.get(Variant, (campaign.id, key))) is None:
        raise HTTPException(404, "the campaign has no variant with this id")
    if Measurement.model_validate_json(variant.measurement).is_screened:
        raise HTTPException(404, "this variant was only screened on a part of the pass, so the results do not list it")
    return variant


# What CampaignOut is made of, under its names. Lists need it by the hundred, which is too slow as ORM objects.
_DESCRIBED = (
    select(Campaign.id, Campaign.name, Campaign.team_id, Campaign.state, Campaign.verdict, Campaign.created_at)
    .add_columns(Campaign.choice, Campaign.chosen_by, Campaign.revision, Campaign.measured, Campaign.worked)
    .add_columns(Campaign.failure.label("message"), Campaign.device_model.label("device"), Campaign.device_wish)
    .add_columns(Campaign.kernel_id.label("kernel"), Campaign.aspect_id.label("aspect"))
    .add_columns(cast(Campaign.list_figures, Text).label("figures"), cast(Campaign.files, Text).label("files"))
    .add_columns(Campaign.kind, Campaign.tags, Campaign.choice_budget, Campaign.comment_revision)
    .add_columns(cast(Campaign.headline, Text).label("headline"))
    .add_columns(Team.name.label("team"), User.name.label("submitted_by"))
    .join_from(Campaign, Team)
    .join_from(Campaign, User)
)
_BY_ID = _DESCRIBED.where(Campaign.id == bindparam("id"))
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
    if (row := session.connection().execute(_BY_ID, {"id": id_}).first()) is None:
        raise not_found("campaign")
    caller.require("guest", row.team_id, "campaign", id_)
    if caller.rank_in(row.team_id, id_) == "guest":  # who learns nothing of the inputs, comments or machines
        return CampaignOut(**{**vars(_as_stored(row)), "files": [], "tags": [], "comment_revision": 0})
    return _described(Fleet(session), row)


def _described(fleet: Fleet, row: Row[*tuple[Any, ...]]) -> CampaignOut:
    stored = _as_stored(row)
    if stored.state not in OPEN:
        return stored
    message = fleet.why_waiting(stored.id, Needs.of(json.loads(row.figures), stored.device, row.device_wish))
    return CampaignOut(**{**vars(stored), "message": message, "workers": fleet.working_on(stored.id)})


@lru_cache(maxsize=4096)
def _as_stored(row: Row[*tuple[Any, ...]]) -> CampaignOut:
    """It is cached, since most rows of a list are as they were when it was last asked for."""
    figures = json.loads(row.figures)
    fraction = progress(row.measured, figures["count"], row.worked, figures["seconds"] or math.inf)
    if row.state == "done":
        fraction = 1
    stored = json.loads(row.headline or "{}")
    is_current = row.state not in OPEN and stored.get("revision") == row.revision
    derived = {
        "headline": stored["figures"] if is_current else None,
        "awaits_headline": not is_current and row.state not in OPEN and row.measured > 0,
        "progress": Progress(measured=row.measured, space=figures["space"], seconds=row.worked, fraction=fraction),
        "files": list(json.loads(row.files)),
        "warnings": figures["warnings"],
        "workers": [],
        "tags": row.tags.split(",")[1:-1],
    }
    return CampaignOut.model_validate(row._asdict() | derived)
