"""The table of workers, each with its device."""

from datetime import datetime, timedelta
from functools import lru_cache

from sqlalchemy.orm import Mapped, mapped_column

from halfweave.core.devices import Device
from halfweave.service.protocol import PRESENCE_SECONDS

from .base import Base, now

ABSENT_AFTER = timedelta(seconds=3 * PRESENCE_SECONDS)

device_of = lru_cache(maxsize=256)(Device.model_validate_json)


def worker_id(token_id: str, name: str) -> str:
    """With the token in it, no worker can pass for one that has another token."""
    return f"{token_id}/{name}"


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    description: Mapped[str | None]  # of its device, as JSON
    problem: Mapped[str | None]  # why it has no device
    unconfined: Mapped[str | None]  # why its system cannot confine kernels
    seen_at: Mapped[datetime]

    @property
    def device(self) -> Device | None:
        return device_of(self.description) if self.description else None

    @property
    def present(self) -> bool:
        return now() - self.seen_at < ABSENT_AFTER
