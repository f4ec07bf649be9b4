"""OpenCL as a `Backend`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from halfweave.backends.backend import Advice, Backend, Finding

from . import installation

if TYPE_CHECKING:
    from halfweave.backends.context import Context
    from halfweave.core.devices import Device


class OpenCLBackend(Backend):
    name = "opencl"
    title = "OpenCL"
    languages = ("opencl",)
    variable_prefixes = installation.VARIABLE_PREFIXES
    installed_folders = ("share/pocl", "etc/OpenCL")

    def devices(self) -> list["Device"]:
        from .devices import describe, native_devices

        return [describe(device, number) for number, device in enumerate(native_devices())]

    def open(self, number: int) -> "Context":
        from .context import OpenCLContext
        from .devices import native_devices

        return OpenCLContext(native_devices()[number])

    @property
    def advice(self) -> Advice:
        from .diagnosis import advice

        return advice()

    def variables_for_program(self) -> dict[str, str]:
        return installation.drivers_for_program()

    def prepare_environment(self, environment: dict[str, str], scratch: Path) -> None:
        installation.prepare_environment(environment, scratch)

    def driver_paths(self, environment: Mapping[str, str]) -> Iterator[Path]:
        return installation.driver_paths(environment)

    def examine_drivers(self) -> Iterator[Finding]:
        from .diagnosis import examine_drivers

        return examine_drivers()

    def hint_if_broken(self, device: "Device") -> str | None:
        if "Intel" in device.platform and any(" " in path for path in installation.unlisted_drivers()):
            return "Intel's runtime does not work from a path with a space, so install it elsewhere"
        return None
