"""CUDA as a `Backend`."""

from pathlib import Path
from typing import TYPE_CHECKING

from halfweave.backends.backend import Advice, Backend

from . import installation

if TYPE_CHECKING:
    from halfweave.backends.context import Context
    from halfweave.core.devices import Device


class CudaBackend(Backend):
    name = "cuda"
    title = "CUDA"
    languages = ("cuda",)
    variable_prefixes = installation.VARIABLE_PREFIXES

    def devices(self) -> list["Device"]:
        return []

    def open(self, number: int) -> "Context":
        raise NotImplementedError

    @property
    def advice(self) -> Advice:
        from .diagnosis import advice

        return advice()

    def prepare_environment(self, environment: dict[str, str], scratch: Path) -> None:
        installation.prepare_environment(environment)
