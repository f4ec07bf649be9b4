"""The interface of a back end: how its drivers are found, and which devices they have.

The parent process loads every `Backend` before it starts a child, so one imports nothing heavy. Only `devices` and
`open` may load the driver, and only a child process calls them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from halfweave.core.devices import Device

    from .context import Context


class Finding(NamedTuple):
    """One line of `halfweave doctor`."""

    level: Literal["ok", "note", "problem"]
    subject: str
    text: str
    remedy: str | None = None


class Advice(NamedTuple):
    """What users are told to install."""

    no_device: str  # a whole instruction
    cpu_runtime: str
    cpu_half: str  # how to get half arithmetic on a processor
    gpu_drivers: Mapping[str, str]  # by the GPU's maker


class Backend(ABC):
    name: str
    title: str  # for messages
    languages: tuple[str, ...]  # the names of those that it compiles
    variable_prefixes: tuple[str, ...] = ()  # of the environment variables that its drivers read
    installed_folders: tuple[str, ...] = ()  # that its drivers read under a prefix such as /usr, besides the libraries

    @abstractmethod
    def devices(self) -> list["Device"]:
        """Its devices, numbered from 0, as far as they are known without running anything."""

    @abstractmethod
    def open(self, number: int) -> "Context":
        """Open one of its `devices` for work."""

    @property
    @abstractmethod
    def advice(self) -> Advice: ...

    def variables_for_program(self) -> dict[str, str]:
        """What a user's own program needs in its environment to find this back end's drivers."""
        return {}

    def prepare_environment(self, environment: dict[str, str], scratch: Path) -> None:  # noqa: B027 (optional)
        """Edit a child's environment, so that it finds the drivers and they write only into `scratch`."""

    def driver_paths(self, environment: Mapping[str, str]) -> Iterator[Path]:
        """What a confined child with this environment has to read to load the drivers."""
        yield from ()

    def examine_drivers(self) -> Iterator[Finding]:
        """Check the installation, without loading a driver into this process."""
        yield from ()

    def hint_if_broken(self, device: "Device") -> str | None:
        """A likely cause, for a device that is listed and does not run a trial kernel."""
        return None
