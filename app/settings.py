"""The server's settings, from environment variables that start with HALFWEAVE_."""

import os
from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL


def _default_data() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "halfweave"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HALFWEAVE_", env_ignore_empty=True)

    data: Path = Field(default_factory=_default_data)
    database_url: str | None = None
    broker_url: str | None = None
    admin_token: str | None = None
    worker_token: str | None = None
    max_upload_mib: PositiveInt = 512
    job_seconds: PositiveFloat = 20
    lease_seconds: PositiveFloat = 20

    @property
    def database(self) -> str:
        return self.database_url or self._embedded("halfweave.db")

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+{self._embedded('broker.db')}"

    def _embedded(self, name: str) -> str:
        return URL.create("sqlite", database=str(self.data.absolute() / name)).render_as_string()
