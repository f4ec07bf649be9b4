"""The emulator as a `Backend`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from halfweave.backends.backend import Advice, Backend
from halfweave.backends.opencl.backend import OpenCLBackend

if TYPE_CHECKING:
    from halfweave.backends.context import Context
    from halfweave.core.devices import Device

_OPENCL = OpenCLBackend()  # whose runtime does the work


class EmulatorBackend(Backend):
    name = "emulator"
    title = "the CUDA emulator"
    languages = ("cuda",)
    variable_prefixes = _OPENCL.variable_prefixes
    installed_folders = _OPENCL.installed_folders

    def devices(self) -> list["Device"]:
        from .devices import describe

        device = describe()
        return [device] if device else []

    def open(self, number: int) -> "Context":
        from .context import EmulatorContext
        from .devices import runtimes

        return EmulatorContext(runtimes()[0])

    @property
    def advice(self) -> Advice:
        return _OPENCL.advice

    def prepare_environment(self, environment: dict[str, str], scratch: Path) -> None:
        _OPENCL.prepare_environment(environment, scratch)

    def driver_paths(self, environment: Mapping[str, str]) -> Iterator[Path]:
        return _OPENCL.driver_paths(environment)
