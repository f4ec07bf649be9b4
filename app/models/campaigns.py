"""The tables of campaigns and of their measured variants."""

import zlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import BigInteger, Double, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from halfweave.backends.registry import USUAL_LANGUAGE
from halfweave.core.devices import Device
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Summary
from halfweave.results.measurement import Measurement
from halfweave.results.requests import Measured, Stopped

from .base import Base, Identified, Json, SafeText, belonging_to, now

State = Literal["queued", "running", "paused", "done", "failed", "cancelled"]
# A trial runs only the original, and is in no list. An upload was measured elsewhere.
Kind = Literal["search", "trial", "upload"]
STATES = get_args(State)
OPEN: tuple[State, ...] = ("queued", "running")


class Needs(NamedTuple):
    """What a campaign asks of a worker's device."""

    language: str
    model: str | None  # once it has results from one model of device, it stays with that model
    wish: str | None

    @classmethod
    def of(cls, list_figures: Mapping[str, Any], model: str | None, wish: str | None) -> "Needs":
        """Campaigns that release 0.1.0 has stored name no language."""
        return cls(list_figures.get("language", USUAL_LANGUAGE), model, wish)

    def are_met_by(self, device: Device) -> bool:
        if self.language not in device.languages:
            return False
        if self.model:
            return device.model == self.model
        return self.wish is None or device.answers_to(self.wish)


class Campaign(Identified, Base):
    __tablename__ = "campaigns"
    __table_args__ = (Index(None, "team_id", "created_at"),)

    team_id: Mapped[str] = mapped_column(SafeText, ForeignKey("teams.id"))
    user_id: Mapped[str] = mapped_column(SafeText, ForeignKey("users.id"))
    name: Mapped[str]
    state: Mapped[State] = mapped_column(SafeText, default="queued", index=True)
    kind: Mapped[Kind] = mapped_column(SafeText, default="search")
    tags: Mapped[str] = mapped_column(default=",")  # each between two commas
    kernel_id: Mapped[str | None] = mapped_column(SafeText, ForeignKey("kernels.id"))
    aspect_id: Mapped[str | None] = mapped_column(SafeText, ForeignKey("aspects.id"))
    file: Mapped[str]  # the campaign file's name
    files: Mapped[Json]  # content hashes by name
    device_wish: Mapped[str | None]
    device_model: Mapped[str | None]
    fingerprint: Mapped[str | None] = mapped_column(index=True)  # a team's campaigns with one share measurements
    worked: Mapped[float] = mapped_column(default=0.0)  # seconds
    measured: Mapped[int] = mapped_column(default=0)
    verdict: Mapped[str | None]
    stopped: Mapped[Stopped | None] = mapped_column(SafeText)
    failure: Mapped[str | None]
    choice: Mapped[str | None]  # a variant's id
    chosen_by: Mapped[str | None]
    choice_budget: Mapped[float | None] = mapped_column(Double)  # that it was chosen under; None for the campaign's own
    revision: Mapped[int] = mapped_column(default=0)  # grows whenever the results or the team's choice change
    comment_revision: Mapped[int] = mapped_column(default=0, server_default="0")  # grows whenever the comments change
    headline: Mapped[Json | None]  # for lists: the verdict's `figures`, and the `revision` that they are of
    search_text: Mapped[str | None] = mapped_column(deferred=True)  # see search.py
    crowded_at: Mapped[int] = mapped_column(default=0)  # the revision at which it had no use for another worker
    turn_at: Mapped[datetime] = mapped_column(default=now)  # of a team's campaigns, the longest to wait is next
    lost_jobs: Mapped[int] = mapped_column(default=0)  # since the last result
    lost_at: Mapped[datetime] = mapped_column(default=now)
    # The few figures of the problem's summary that lists need. Reading all of it would take them too long.
    list_figures: Mapped[Json] = mapped_column("summary")
    # The whole summary: as parsed on submission, and from the first job on as that job's device sees it.
    summary_json: Mapped[Json] = mapped_column("outline_json", deferred=True)
    device_json: Mapped[Json | None] = mapped_column(deferred=True)

    @property
    def summary(self) -> Summary:
        return Summary.model_validate(self.summary_json)

    @summary.setter
    def summary(self, summary: Summary) -> None:
        self.summary_json = summary.model_dump(mode="json", exclude_unset=True)
        time_limit, space = summary.time_limit, summary.space
        self.list_figures = {
            "space": space.size,
            "count": max(space.count, 1),
            "seconds": None if time_limit == float("inf") else time_limit,
            "long_pass": summary.has_long_pass,
            "warnings": list(summary.warnings),
            "language": summary.language,
        }

    @property
    def device(self) -> Device | None:
        return Device.model_validate(self.device_json) if self.device_json else None


class Variant(Base):
    __tablename__ = "variants"
    __table_args__ = (Index(None, "campaign_id", "revision", "key"),)

    campaign_id: Mapped[str] = belonging_to("campaigns", primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(BigInteger)  # gives the order of measuring
    revision: Mapped[int]  # the campaign's, when this last changed
    worker: Mapped[str]  # that first measured it
    measurement: Mapped[str]  # JSON, which is mostly passed on unread
    packed_export: Mapped[bytes] = mapped_column("packed_shipment", deferred=True)


def unpack_export(packed_export: bytes | None) -> Export | None:
    return Export.model_validate_json(zlib.decompress(packed_export)) if packed_export else None


def as_json(measurement: Measurement) -> str:
    return measurement.model_dump_json(exclude_defaults=True)


def pack_export(export: Export | None) -> bytes:
    return zlib.compress(export.model_dump_json(exclude_defaults=True).encode(), level=1) if export else b""


def variant_row(measured: Measured) -> dict[str, Any]:
    return {
        "key": measured.measurement.key,
        "measurement": as_json(measured.measurement),
        "packed_export": pack_export(measured.export),
    }
