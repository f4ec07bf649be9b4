"""Tell whether this machine can go on working."""

import shutil
import tempfile
from pathlib import Path

from halfweave.core.devices import Device
from halfweave.core.disk import has_room
from halfweave.core.errors import HalfweaveError
from halfweave.runner.handle import Runner

_ROOM_TO_GO_ON = 64 * 2**20


def has_room_to_go_on(folder: Path) -> bool:
    """After a full disk it takes more than the least room, or the next job would fill that at once."""
    return has_room(folder, min(_ROOM_TO_GO_ON, shutil.disk_usage(folder).total // 8))


def machine_problem(device: Device) -> str | None:
    """Says what is wrong with this machine. If nothing is, a job's failure was its campaign's."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(2**20))
        with Runner() as runner:
            runner.choose_device(device)
            runner.run_trial_kernel()
    except (OSError, HalfweaveError) as error:
        return str(error)
    return None
