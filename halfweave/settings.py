"""The settings that a server and a worker share, from environment variables that start with HALFWEAVE_."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import InputError
from .runner.confinement import Confinement


def _half_of_the_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 21


class SharedSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HALFWEAVE_", env_ignore_empty=True)

    broker_url: str | None = None
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"
    # A child's stack alone counts for 512.
    max_memory_mib: int = Field(default_factory=lambda: max(_half_of_the_memory(), 1024), ge=1024)
    readable: str = ""

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Flags that were given win over the environment."""
        try:
            return cls(**{name: value for name, value in flags.items() if value})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                first["msg"].removeprefix("Value error, "), f"HALFWEAVE_{first['loc'][0]}".upper()
            ) from None

    def confinement(self, seconds: float, *, with_device: bool) -> Confinement:
        readable = tuple(map(Path, filter(None, self.readable.split(os.pathsep))))
        return Confinement(self.max_memory_mib * 2**20, seconds, readable, with_device)

    def start_logging(self) -> None:
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("halfweave").setLevel(self.log_level)
