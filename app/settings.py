"""The server's settings, from flags and from environment variables that start with HALFWEAVE_."""

import os
from pathlib import Path

from pydantic import Field, HttpUrl, PositiveFloat, PositiveInt, field_validator
from sqlalchemy import URL, make_url

from halfweave.service.settings import SharedSettings


def _default_data() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "halfweave"


class Settings(SharedSettings):
    data: Path = Field(default_factory=_default_data)
    database_url: str | None = None
    public_url: HttpUrl | None = None
    proxies: str = "127.0.0.1,::1"
    admin_token: str | None = None
    worker_token: str | None = None
    metrics_token: str | None = None
    allow_unconfined: bool = False
    max_upload_mib: PositiveInt = 512
    max_buffers_mib: PositiveInt = 16 * 1024
    max_parse_seconds: PositiveFloat = 60
    job_seconds: PositiveFloat = 20
    lease_seconds: PositiveFloat = 15

    @field_validator("public_url")
    @classmethod
    def _is_a_root(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.path != "/" or url.query or url.fragment):
            raise ValueError("the service needs a host's root, so this can have no path")
        return url

    @property
    def public_address(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None

    @property
    def database(self) -> str:
        return self.database_url or self._embedded("halfweave.db")

    @property
    def sqlite_file(self) -> str | None:
        url = make_url(self.database)
        return url.database if url.get_backend_name() == "sqlite" else None

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+{self._embedded('broker.db')}"

    def _embedded(self, name: str) -> str:
        return URL.create("sqlite", database=str(self.data.absolute() / name)).render_as_string()
