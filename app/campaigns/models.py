from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, String, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from halfweave.outline import Device, Outline
from halfweave.requests import Stopped

from ..database import Base, Identified, Json, now

State = Literal["queued", "running", "paused", "done", "failed", "cancelled"]
OPEN: tuple[State, ...] = ("queued", "running")


class Campaign(Identified, Base):
    __tablename__ = "campaigns"

    name: Mapped[str]
    state: Mapped[State] = mapped_column(String(16), default="queued", index=True)
    kernel_id: Mapped[str] = mapped_column(ForeignKey("kernels.id"))
    aspect_id: Mapped[str | None] = mapped_column(ForeignKey("aspects.id"))
    file: Mapped[str]  # the campaign file's name
    files: Mapped[Json]  # content hashes by name
    device_wish: Mapped[str | None]
    # As parsed on submission, and from the first job on as that job's device sees it.
    outline_json: Mapped[Json]
    device_json: Mapped[Json | None]
    fingerprint: Mapped[str | None] = mapped_column(String(64), index=True)  # campaigns with one share measurements
    worked: Mapped[float] = mapped_column(default=0.0)  # seconds
    measured: Mapped[int] = mapped_column(default=0)
    verdict: Mapped[str | None] = mapped_column(Text)
    stopped: Mapped[Stopped | None] = mapped_column(String(16))
    failure: Mapped[str | None] = mapped_column(Text)
    lost_jobs: Mapped[int] = mapped_column(default=0)  # since the last result
    turn_at: Mapped[datetime] = mapped_column(default=now)  # the campaign that has waited longest is next
    revision: Mapped[int] = mapped_column(default=0)  # grows whenever the results change

    @property
    def outline(self) -> Outline:
        return Outline.model_validate(self.outline_json)

    @property
    def device(self) -> Device | None:
        return Device.model_validate(self.device_json) if self.device_json else None

    def fits(self, device: Device) -> bool:
        """Once it has results from one model of device, a campaign stays with that model."""
        if own := self.device:
            return own.model == device.model
        return self.device_wish is None or device.answers_to(self.device_wish)


class Variant(Base):
    __tablename__ = "variants"
    __table_args__ = (UniqueConstraint("campaign_id", "key"),)

    number: Mapped[int] = mapped_column(primary_key=True)  # gives the order of measuring
    campaign_id: Mapped[str] = mapped_column(ForeignKey("campaigns.id"))
    key: Mapped[str] = mapped_column(String(16))
    measurement: Mapped[Json]
    sources: Mapped[Json]  # content hashes of the text that was measured, by source file
