"""The back ends that there are. Importing this loads no driver."""

from typing import TYPE_CHECKING, NamedTuple

from halfweave.core.errors import MachineError

from .backend import Backend
from .opencl.backend import OpenCLBackend

if TYPE_CHECKING:
    from halfweave.core.devices import Device

    from .context import Context

DEFAULT_BACKEND: Backend = OpenCLBackend()  # users with no device get its advice
BACKENDS: tuple[Backend, ...] = (DEFAULT_BACKEND,)

BACKEND_TITLES = " or ".join(backend.title for backend in BACKENDS)


class ListedDevice(NamedTuple):
    description: "Device"  # with its number in the whole machine's list
    backend: Backend
    number_in_backend: int

    def open(self) -> "Context":
        return self.backend.open(self.number_in_backend)


def list_devices() -> list[ListedDevice]:
    """The devices of all back ends. This loads their drivers, so only a child process calls it."""
    listed: list[ListedDevice] = []
    for backend in BACKENDS:
        for device in backend.devices():
            listed.append(ListedDevice(device.model_copy(update={"number": len(listed)}), backend, device.number))
    return listed


def find_device(wanted: "Device") -> ListedDevice:
    """The device that an earlier process has listed. Its number only decides among those that nothing tells apart."""
    same = [listed for listed in list_devices() if listed.description.is_same_as(wanted)]
    if not same:
        raise MachineError(f"its driver no longer lists {wanted.model}")
    return min(same, key=lambda listed: listed.description.number != wanted.number)
