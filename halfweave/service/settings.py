"""The settings that a server and a worker share, from environment variables that start with HALFWEAVE_."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from halfweave.core.errors import InputError
from halfweave.runner.confinement import Confinement

_CERTIFICATE_RULES = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")


def _half_of_the_memory() -> int:
    total_mib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20
    return total_mib // 2


class SharedSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HALFWEAVE_", env_ignore_empty=True)

    broker_url: str | None = None
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"
    # A child's stack alone counts for 512.
    max_memory_mib: int = Field(default_factory=lambda: max(_half_of_the_memory(), 1024), ge=1024)
    readable: str = ""

    @field_validator("broker_url")
    @classmethod
    def _verifies_certificates(cls, url: str | None) -> str | None:
        """Left to itself, kombu takes any certificate, and so gives the password to whoever answers."""
        if url is None or urlsplit(url).scheme != "rediss":
            return url
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        if query.setdefault("ssl_cert_reqs", "required") not in _CERTIFICATE_RULES:
            raise ValueError("ssl_cert_reqs has to be required, optional or none")
        query.setdefault("ssl_check_hostname", "false" if query["ssl_cert_reqs"] in ("none", "CERT_NONE") else "true")
        return parts._replace(query=urlencode(query)).geturl()

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Flags that were given win over the environment."""
        try:
            return cls(**{name: value for name, value in flags.items() if value})
        except ValidationError as error:
            first = error.errors()[0]
            variable = f"HALFWEAVE_{first['loc'][0]}".upper()
            raise InputError(first["msg"].removeprefix("Value error, "), variable) from None

    def confinement(self, seconds: float, *, with_device: bool) -> Confinement:
        readable = tuple(Path(path) for path in self.readable.split(os.pathsep) if path)
        return Confinement(self.max_memory_mib * 2**20, seconds, readable, with_device)

    def start_logging(self) -> None:
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("halfweave").setLevel(self.log_level)
