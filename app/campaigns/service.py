"""Find campaigns for those who may see them, and describe them."""

import math
from collections.abc import Sequence
from datetime import datetime

from fastapi import HTTPException
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.outline import progress

from ..accounts.callers import Caller, missing
from ..accounts.models import User
from ..devices.service import Fleet
from ..teams.models import Rank, Team
from .models import OPEN, Campaign, State, Variant


class Progress(BaseModel):
    measured: int
    space: int
    seconds: float = Field(description="Working time so far. That of workers who work side by side counts once.")
    fraction: float = Field(description="From 0 to 1, by whichever end is nearer: the space's or the time's.")


class CampaignOut(BaseModel):
    id: str
    name: str
    team: str
    team_id: str
    submitted_by: str
    state: State
    message: str | None = Field(description="Why it failed, or what it waits for.")
    verdict: str | None
    choice: str | None = Field(description="The id of the variant that the team has chosen.")
    chosen_by: str | None
    progress: Progress
    revision: int = Field(description="Grows whenever the results change.")
    device: str | None
    workers: list[str] = Field(description="Those that work on it now.")
    kernel: str
    aspect: str | None
    files: list[str]
    warnings: list[str]
    created_at: datetime


def find_campaign(session: Session, caller: Caller, id_: str, rank: Rank) -> Campaign:
    if (campaign := session.get(Campaign, id_)) is None:
        raise missing("campaign")
    caller.need(rank, campaign.team_id, "campaign", campaign.id)
    return campaign


def find_variant(session: Session, campaign: Campaign, key: str) -> Variant:
    if (variant := session.get(Variant, (campaign.id, key))) is None:
        raise HTTPException(404, "the campaign has no variant of this id")
    return variant


_WITH_NAMES = select(Campaign, Team.name, User.name).join(Team).join(User)


def newest_first(session: Session, team_ids: Sequence[str], limit: int, offset: int) -> list[CampaignOut]:
    query = _WITH_NAMES.where(Campaign.team_id.in_(team_ids)).order_by(Campaign.created_at.desc(), Campaign.id)
    fleet = Fleet(session)
    return [_described(fleet, *row) for row in session.execute(query.limit(limit).offset(offset)).all()]


def describe(session: Session, campaign: Campaign) -> CampaignOut:
    names = select(Team.name, User.name).select_from(Campaign).join(Team).join(User).where(Campaign.id == campaign.id)
    if (row := session.execute(names).first()) is None:
        raise missing("campaign")
    return _described(Fleet(session), campaign, *row)


def _described(fleet: Fleet, campaign: Campaign, team: str, user: str) -> CampaignOut:
    summary, is_open = campaign.summary, campaign.state in OPEN
    fraction = progress(campaign.measured, summary["count"], campaign.worked, summary["seconds"] or math.inf)
    return CampaignOut(
        id=campaign.id,
        name=campaign.name,
        team=team,
        team_id=campaign.team_id,
        submitted_by=user,
        state=campaign.state,
        message=fleet.awaited_by(campaign) if is_open else campaign.failure,
        verdict=campaign.verdict,
        choice=campaign.choice,
        chosen_by=campaign.chosen_by,
        progress=Progress(
            measured=campaign.measured,
            space=summary["space"],
            seconds=campaign.worked,
            fraction=1 if campaign.state == "done" else fraction,
        ),
        revision=campaign.revision,
        device=campaign.device_model,
        workers=fleet.working_on(campaign.id) if is_open else [],
        kernel=campaign.kernel_id,
        aspect=campaign.aspect_id,
        files=list(campaign.files),
        warnings=summary["warnings"],
        created_at=campaign.created_at,
    )
