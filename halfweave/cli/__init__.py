"""The command line. `commands` lists the commands, and this file only gets the process started quickly."""

import os
import sys
from contextlib import suppress

from halfweave.core.garbage import loading_modules

_USING_A_DEVICE = ("run", "tune", "export", "check")


def main() -> None:
    # Idle threads of NumPy's BLAS spin, and a CPU device needs those cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    command = sys.argv[1] if len(sys.argv) > 1 else None
    if command in (*_USING_A_DEVICE, "submit"):
        from halfweave.runner.parent.process import prestart_child

        # This process and its child each take half a second to load their modules, and now do so side by side.
        with suppress(OSError):  # the command will meet it again, and say what it is
            prestart_child(with_device=command in _USING_A_DEVICE)
    with loading_modules():
        from .commands import run_command

    run_command()
