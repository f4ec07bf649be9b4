"""Choose the device that a runner works on, among those that run its campaign's language."""

from collections.abc import Mapping, Sequence

from halfweave.backends import pci
from halfweave.backends.registry import USUAL_LANGUAGE, backend_for
from halfweave.core.cache_folder import check_cache
from halfweave.core.devices import Device, Spellings
from halfweave.core.errors import MachineError
from halfweave.runner.messages import ListDevices, ProfileDevice

from .supervisor import Supervisor


def by_preference(supervisor: Supervisor, language: str | None) -> list[Device]:
    """This machine's devices for a language, or for any. They are untried, and a language's default is its first."""
    if supervisor.child.confinement is None:
        check_cache()
    return sorted(supervisor.ask(ListDevices(language=language), MachineError).devices, key=_preference)


def choose(
    supervisor: Supervisor, wish: str | Device | None, spellings: Mapping[str, Spellings], language: str | None
) -> Device:
    """Open the first device that fits the wish and works."""
    if isinstance(wish, Device):
        device = supervisor.try_device(wish)
        if device.problem:
            raise MachineError(device.problem, wish.name)
        supervisor.device = device
        return device
    listed = by_preference(supervisor, language)
    backend = backend_for(language or USUAL_LANGUAGE)
    if not listed:
        raise MachineError(f"this machine has no {backend.title} device; {backend.advice.no_device}")
    fitting = [device for device in listed if wish is None or device.answers_to(wish)]
    if wish is not None and not fitting:
        raise MachineError(_why_none_matches(wish, language, by_preference(supervisor, None)), f"--device {wish}")
    failures = []
    for untried in _without_needless_emulators(fitting):
        device = supervisor.try_device(untried.model_copy(update=dict(spellings.get(untried.name, Spellings()))))
        if device.problem is None:
            supervisor.device = device
            return device
        failures.append(f"{device.model}: {device.problem}")
    raise MachineError(f"no {backend.title} device works ({'; '.join(failures)}); {backend.advice.no_device}")


def default_devices(tried: Sequence[Device]) -> dict[str, Device]:
    """The one that `choose` takes for each language, of devices in their order of preference."""
    defaults: dict[str, Device] = {}
    for device in _without_needless_emulators(tried):
        if device.problem is None:
            for language in device.languages:
                defaults.setdefault(language, device)
    return defaults


def check_runs(device: Device, language: str, place: str) -> None:
    if language not in device.languages:
        raise MachineError(_runs_another(device, language), place)


def unused_gpu_warnings(device: Device) -> list[str]:
    """For a device that nobody has asked for. A GPU that no driver lists cannot be told from one that is hidden."""
    if device.emulated and pci.NVIDIA in pci.gpu_makers():
        return [
            "this runs on the emulator, as CUDA lists no NVIDIA GPU, though one is on the bus; see `halfweave doctor`"
        ]
    return []


def profile(supervisor: Supervisor, *, complete: bool, fresh: bool = False) -> Device:
    supervisor.device = supervisor.ask(ProfileDevice(complete=complete, fresh=fresh), MachineError)
    return supervisor.device


def _without_needless_emulators(devices: Sequence[Device]) -> list[Device]:
    """An emulator stands in for a GPU that is not there, and never for one that is broken."""
    on_hardware = {language for device in devices if not device.emulated for language in device.languages}
    return [device for device in devices if not (device.emulated and on_hardware.issuperset(device.languages))]


def _why_none_matches(wish: str, language: str | None, devices: Sequence[Device]) -> str:
    usable = [device for device in devices if language is None or language in device.languages]
    known = "; ".join(f"{device.number}: {device.model}" for device in usable)
    meant = next((device for device in devices if device.answers_to(wish)), None)
    if language and meant:
        return f"{_runs_another(meant, language)}; for that, this machine has {known}"
    return f"no device matches; this machine has {known}"


def _runs_another(device: Device, language: str) -> str:
    titles = " and ".join(backend_for(name).title for name in device.languages)
    return f"{device.model} runs {titles}, and the source is {backend_for(language).title}"


def _preference(device: Device) -> tuple[bool, bool, bool, bool, bool, int]:
    """OpenCL's devices come first, and emulators last. Of each language's, GPUs come first, then processors."""
    is_gpu, is_intel = device.kind == "gpu", "Intel" in device.platform
    # Intel's GPUs are mostly built in, with no memory of their own. Its CPU runtime has native half.
    is_second_choice = is_intel if is_gpu else not is_intel
    is_unusual = USUAL_LANGUAGE not in device.languages
    return is_unusual, device.emulated, not is_gpu, device.kind != "cpu", is_second_choice, device.number
