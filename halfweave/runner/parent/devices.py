"""Choose the device that a runner works on."""

from collections.abc import Mapping

from halfweave.backends.registry import BACKEND_TITLES, DEFAULT_BACKEND
from halfweave.core.cache_folder import check_cache
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.runner.messages import ListDevices, ProfileDevice

from .supervisor import Supervisor


def by_preference(supervisor: Supervisor) -> list[Device]:
    """This machine's devices, untried, the default first."""
    if supervisor.child.confinement is None:
        check_cache()
    return sorted(supervisor.ask(ListDevices(), MachineError).devices, key=_preference)


def choose(supervisor: Supervisor, wish: str | Device | None, spellings: Mapping[str, str | None]) -> Device:
    """Open the first device that fits the wish and works."""
    if isinstance(wish, Device):
        device = supervisor.try_device(wish)
        if device.problem:
            raise MachineError(device.problem, wish.name)
        supervisor.device = device
        return device
    listed = by_preference(supervisor)
    if not listed:
        raise MachineError(f"this machine has no {BACKEND_TITLES} device; {DEFAULT_BACKEND.advice.no_device}")
    fitting = [device for device in listed if wish is None or device.answers_to(wish)]
    if not fitting:
        known = "; ".join(f"{device.number}: {device.model}" for device in listed)
        raise MachineError(f"no device matches; this machine has {known}", f"--device {wish}")
    failures = []
    for untried in fitting:
        device = supervisor.try_device(untried.model_copy(update={"half_access": spellings.get(untried.name)}))
        if device.problem is None:
            supervisor.device = device
            return device
        failures.append(f"{device.model}: {device.problem}")
    raise MachineError(f"no {BACKEND_TITLES} device works ({'; '.join(failures)}); {DEFAULT_BACKEND.advice.no_device}")


def profile(supervisor: Supervisor, *, complete: bool, fresh: bool = False) -> Device:
    supervisor.device = supervisor.ask(ProfileDevice(complete=complete, fresh=fresh), MachineError)
    return supervisor.device


def _preference(device: Device) -> tuple[bool, bool, bool, int]:
    """GPUs come first, then processors."""
    is_gpu, is_intel = device.kind == "gpu", "Intel" in device.platform
    # Intel's GPUs are mostly built in, with no memory of their own. Its CPU runtime has native half.
    is_second_choice = is_intel if is_gpu else not is_intel
    return not is_gpu, device.kind != "cpu", is_second_choice, device.number
