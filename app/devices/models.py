from datetime import datetime, timedelta

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from halfweave.outline import Device
from halfweave.protocol import PRESENCE_SECONDS

from ..database import Base, Json, now


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    description: Mapped[Json | None]
    problem: Mapped[str | None] = mapped_column(Text)  # why it has no device
    seen_at: Mapped[datetime]

    @property
    def device(self) -> Device | None:
        return Device.model_validate(self.description) if self.description else None

    @property
    def present(self) -> bool:
        return now() - self.seen_at < timedelta(seconds=3 * PRESENCE_SECONDS)
