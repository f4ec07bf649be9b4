"""CUDA as a `Backend`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from halfweave.backends.backend import Advice, Backend, Finding
from halfweave.core.errors import MachineError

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
        if not installation.has_driver() or installation.missing_packages():
            return []
        from .devices import described_gpus

        return described_gpus()

    def open(self, number: int) -> "Context":
        from .context import CudaContext
        from .devices import Gpu

        if problem := self.devices()[number].problem:
            raise MachineError(problem)
        return CudaContext(Gpu(number))

    @property
    def advice(self) -> Advice:
        from .diagnosis import advice

        return advice()

    def prepare_environment(self, environment: dict[str, str], scratch: Path) -> None:
        installation.prepare_environment(environment)

    def examine_drivers(self) -> Iterator[Finding]:
        from .diagnosis import examine_installation

        return examine_installation()
