"""Try a device's real driver under confinement. One that works for a free process may still fail there."""

from halfweave.core.devices import Device
from halfweave.core.errors import MachineError

from .confinement import Confinement
from .environment import probes_folder
from .handle import Runner

REMEDY = "name the folders that its driver needs in HALFWEAVE_READABLE"


def problem_when_confined(device: Device, confinement: Confinement) -> str | None:
    """What a confined process cannot do with a device that a free one has opened."""
    try:
        with Runner(confinement.reading(probes_folder())) as runner:
            confined = runner.choose_device(device)
            runner.run_trial_kernel()
    except MachineError as error:
        return error.cause
    if device.meter and not confined.meter:
        return f"its meter cannot be read: {confined.no_meter}"
    return None
