"""The commands about this machine."""

from typing import Annotated

import typer

from halfweave.core.devices import Device
from halfweave.core.errors import MachineError
from halfweave.report import profiles
from halfweave.runner.handle import Runner
from halfweave.runner.supervisor import NO_DEVICE

from .options import AsJson, DeviceWish
from .output import print_json, print_table, progress_bar, say

_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}


def devices(
    profile: Annotated[
        bool, typer.Option("--profile", help="Measure each device's limits too, or show those known.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Measure the profile again.")] = False,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """List this machine's OpenCL devices, each tried with a few kernels. The first that works is the default."""
    with Runner() as runner, progress_bar("trying the devices"):
        found = runner.devices()
        default = next((one.number for one in found if one.problem is None), None)
        if default is None:
            problems = "".join(f"; {one.model}: {one.problem}" for one in found)
            raise MachineError(f"this machine has no working OpenCL device{problems}; {NO_DEVICE}")
        if profile or fresh:
            wanted = [runner.choose_device(device)] if device else [one for one in found if one.problem is None]
            profiled = {one.number: _profiled(runner, one, fresh=fresh) for one in wanted}
            found = [profiled.get(one.number, one) for one in found]
    if as_json:
        print_json({"devices": [{**one.model_dump(), "default": one.number == default} for one in found]})
        return
    rows = [
        [
            f"{one.number}{' (default)' * (one.number == default)}",
            f"{one.name} ({one.kind})",
            f"{one.platform} {one.driver}",
            one.problem
            or f"{'double' if one.double else 'no double'}, {'native' if one.native_half else 'emulated'} half"
            f" arithmetic, half access by {one.half_access}",
            one.meter or f"none: {one.no_meter or 'the device does not work'}",
        ]
        for one in found
    ]
    print_table(["number", "device", "driver", "found", "energy meter"], rows)
    for one in found:
        _print_profile(one)


def _profiled(runner: Runner, device: Device, *, fresh: bool) -> Device:
    runner.choose_device(str(device.number))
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
        print_json({"works": diagnosis.works, "findings": [one._asdict() for one in diagnosis.findings]})
    else:
        for one in diagnosis.findings:
            say(f"{one.level:8}{one.subject}: {one.text}", style=_STYLES[one.level])
            if one.remedy:
                say(f"        To do: {one.remedy}.")
    if not diagnosis.works:
        raise typer.Exit(MachineError.exit_status)
