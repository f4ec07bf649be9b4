from datetime import datetime

from fastapi import HTTPException
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.measurement import Measurement
from halfweave.results import Results

from ..devices.service import awaited
from .models import OPEN, Campaign, State, Variant


class Progress(BaseModel):
    measured: int
    space: int
    seconds: float = Field(description="Working time so far.")
    fraction: float = Field(description="From 0 to 1, by whichever end is nearer: the space's or the time's.")


class CampaignOut(BaseModel):
    id: str
    name: str
    state: State
    message: str | None = Field(description="Why it failed, or what it waits for.")
    verdict: str | None
    progress: Progress
    device: str | None
    kernel: str
    aspect: str | None
    files: list[str]
    warnings: list[str]
    created_at: datetime


def find_campaign(session: Session, id_: str) -> Campaign:
    if (campaign := session.get(Campaign, id_)) is None:
        raise HTTPException(404, "there is no campaign of this id")
    return campaign


def find_variant(session: Session, campaign: Campaign, key: str) -> Variant | None:
    return session.scalar(select(Variant).where(Variant.campaign_id == campaign.id, Variant.key == key))


def variants_of(session: Session, campaign: Campaign) -> list[Variant]:
    return list(session.scalars(select(Variant).where(Variant.campaign_id == campaign.id).order_by(Variant.number)))


def results_of(session: Session, campaign: Campaign) -> Results:
    measurements = [Measurement.model_validate(variant.measurement) for variant in variants_of(session, campaign)]
    return Results(campaign.outline, campaign.device, measurements, campaign.stopped)


def newest_first(session: Session, limit: int, offset: int) -> list[CampaignOut]:
    query = select(Campaign).order_by(Campaign.created_at.desc()).limit(limit).offset(offset)
    return [describe(session, campaign) for campaign in session.scalars(query).all()]


def describe(session: Session, campaign: Campaign) -> CampaignOut:
    outline, device = campaign.outline, campaign.device
    fraction = 1 if campaign.state == "done" else outline.progress(campaign.measured, campaign.worked)
    return CampaignOut(
        id=campaign.id,
        name=campaign.name,
        state=campaign.state,
        message=awaited(session, campaign) if campaign.state in OPEN else campaign.failure,
        verdict=campaign.verdict,
        progress=Progress(
            measured=campaign.measured, space=outline.space.size, seconds=campaign.worked, fraction=fraction
        ),
        device=device.model if device else None,
        kernel=campaign.kernel_id,
        aspect=campaign.aspect_id,
        files=list(campaign.files),
        warnings=list(outline.warnings),
        created_at=campaign.created_at,
    )
