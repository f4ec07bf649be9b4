"""`halfweave devices` and `halfweave doctor`, which tell what this machine can run."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from halfweave.backends.registry import DEFAULT_BACKEND, USUAL_LANGUAGE, backend_for
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.report import profiles
from halfweave.runner.handle import Runner
from halfweave.runner.parent.devices import default_devices

from .options import AsJson, DeviceWish
from .output import print_json, print_table, progress_bar, say

_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}


def devices(
    profile: Annotated[
        bool, typer.Option("--profile", help="Measure each device's limits too, or show those known.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Measure the profile again.")] = False,
    wish: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """List this machine's devices, each tried with a few kernels, and tell each language's default."""
    with Runner() as runner, progress_bar("trying the devices"):
        listed = runner.devices()
        working = [device for device in listed if device.problem is None]
        if not working:
            problems = "".join(f"; {device.model}: {device.problem}" for device in listed)
            advice = DEFAULT_BACKEND.advice.no_device
            raise MachineError(f"this machine has no working {DEFAULT_BACKEND.title} device{problems}; {advice}")
        if profile or fresh:
            wanted = [runner.choose_device(wish, language=None)] if wish else working
            profiled = {device.number: _profiled(runner, device, fresh=fresh) for device in wanted}
            listed = [profiled.get(device.number, device) for device in listed]
    defaults = default_devices(listed)
    if as_json:
        print_json({"devices": [_document(device, defaults) for device in listed]})
        return
    rows = [_row(device, is_default=device in defaults.values()) for device in listed]
    print_table(["number", "runs", "device", "driver", "found", "energy meter"], rows)
    for device in listed:
        _print_profile(device)


def _document(device: Device, defaults: Mapping[str, Device]) -> dict[str, Any]:
    default_for = [language for language, default in defaults.items() if default == device]
    return {**device.model_dump(), "default": USUAL_LANGUAGE in default_for, "default_for": default_for}


def _row(device: Device, *, is_default: bool) -> list[str]:
    return [
        f"{device.number} (default)" if is_default else str(device.number),
        ", ".join(backend_for(language).title for language in device.languages),
        device.name if device.emulated else f"{device.name} ({device.kind})",
        f"{device.platform} {device.driver}",
        device.problem or _found(device),
        device.meter or f"none: {device.no_meter or 'the device does not work'}",
    ]


def _found(device: Device) -> str:
    if device.emulated:
        return "errors only, and no times"
    double = "double" if device.double else "no double"
    half = "native" if device.native_half else "emulated"
    access = f", half access by {device.half_access}" if device.half_access else ""
    if device.fixed_access:
        access += f", fixed16 by {device.fixed_access[0]}, and in vectors by {device.fixed_access[1]}"
    elif device.half_access:
        access += ", no fixed16 or fixed8"
    return f"{double}, {half} half arithmetic{access}"


def _profiled(runner: Runner, device: Device, *, fresh: bool) -> Device:
    runner.choose_device(device)
    return runner.profile(complete=True, fresh=fresh)


def _print_profile(device: Device) -> None:
    if device.profile is None:
        return
    say("")
    say(f"{device.number}: {device.model}", style="bold")
    for titles, rows in profiles.tables(device.profile):
        print_table(titles, rows, numbers=range(1, len(titles)))
        say("")
    for remark in profiles.remarks(device.profile):
        say(remark)


def doctor(as_json: AsJson = False) -> None:
    """Tell why a device, half arithmetic or an energy meter is missing, and what to do. Status 3 if no device works."""
    from .doctor import examine

    with progress_bar("examining this machine"):
        diagnosis = examine()
    if as_json:
        print_json({"works": diagnosis.works, "findings": [finding._asdict() for finding in diagnosis.findings]})
    else:
        for finding in diagnosis.findings:
            say(f"{finding.level:8}{finding.subject}: {finding.text}", style=_STYLES[finding.level])
            if finding.remedy:
                say(f"        To do: {finding.remedy}.")
    if not diagnosis.works:
        raise typer.Exit(MachineError.exit_status)
