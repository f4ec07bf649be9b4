"""A worker's settings."""

from pathlib import Path

from pydantic import PositiveFloat

from halfweave.service.settings import SharedSettings


class Settings(SharedSettings):
    max_batch_seconds: PositiveFloat = 3600
    health_file: Path | None = None  # touched whenever the server has answered
