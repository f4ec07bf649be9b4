"""The back ends that there are. Importing this loads no driver."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from halfweave.core.errors import MachineError

from .backend import Backend
from .cuda.backend import CudaBackend
from .emulator.backend import EmulatorBackend
from .opencl.backend import OpenCLBackend

if TYPE_CHECKING:
    from halfweave.core.devices import Device

    from .context import Context

DEFAULT_BACKEND: Backend = OpenCLBackend()
BACKENDS: tuple[Backend, ...] = (DEFAULT_BACKEND, CudaBackend(), EmulatorBackend())  # in the order of devices' numbers
LANGUAGE_NAMES = tuple(dict.fromkeys(language for backend in BACKENDS for language in backend.languages))
USUAL_LANGUAGE = DEFAULT_BACKEND.languages[0]


class ListedDevice(NamedTuple):
    description: "Device"  # with its number in the whole machine's list
    backend: Backend
    number_in_backend: int

    def open(self) -> "Context":
        return self.backend.open(self.number_in_backend)


def backend_for(language: str) -> Backend:
    """The first that compiles it, whose title and advice users get."""
    return next(backend for backend in BACKENDS if language in backend.languages)


def list_devices(language: str | None = None) -> list[ListedDevice]:
    """All devices, or those that run a language. This loads their drivers, so only a child process calls it."""
    listed: list[ListedDevice] = []
    for backend in _backends_up_to(language):
        for device in backend.devices():
            listed.append(ListedDevice(device.model_copy(update={"number": len(listed)}), backend, device.number))
    return [device for device in listed if language is None or language in device.description.languages]


def find_device(wanted: "Device") -> ListedDevice:
    """The device that an earlier process has listed. Its number only decides among those that nothing tells apart."""
    same = [listed for listed in list_devices(wanted.languages[0]) if listed.description.is_same_as(wanted)]
    if not same:
        raise MachineError(f"its driver no longer lists {wanted.model}")
    return min(same, key=lambda listed: listed.description.number != wanted.number)


def _backends_up_to(language: str | None) -> Sequence[Backend]:
    """Those before a language's last back end decide its devices' numbers. Later ones need not load their drivers."""
    places = [place for place, backend in enumerate(BACKENDS) if language is None or language in backend.languages]
    return BACKENDS[: max(places, default=-1) + 1]
