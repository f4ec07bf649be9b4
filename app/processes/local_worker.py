"""The worker that `halfweave serve` starts beside itself."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from halfweave.core.errors import MachineError

from ..storage.installation import Installation

_SECRETS = ("HALFWEAVE_ADMIN_TOKEN", "HALFWEAVE_TOKEN", "HALFWEAVE_METRICS_TOKEN", "HALFWEAVE_DATABASE_URL")
_RESTART_SECONDS = 2
_QUICK_SECONDS, _MOST_QUICK_DEATHS = 10, 5


@contextmanager
def local_worker(installation: Installation, token: str, address: str, device: str | None) -> Iterator[None]:
    """It is started again if it dies, unless that is for lack of a device, or it keeps dying at once."""
    with installation.database.using_reserve():
        scratch = tempfile.mkdtemp(prefix="halfweave-worker-")
    environment = {name: value for name, value in os.environ.items() if name not in _SECRETS} | {
        "HALFWEAVE_WORKER_TOKEN": token,
        "XDG_CACHE_HOME": str(installation.settings.data.absolute() / "cache"),
        "TMPDIR": scratch,
    }
    command = [sys.executable, "-P", "-m", "halfweave.workers", address, device or ""]
    stop = threading.Event()

    def supervise() -> None:
        quick_deaths = 0
        while not stop.is_set() and quick_deaths < _MOST_QUICK_DEATHS:
            started = time.monotonic()
            # It ends when its input closes, so it cannot outlive a server that is killed.
            with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, start_new_session=True) as process:
                while process.returncode is None and not stop.is_set():
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.2)
            if installation.is_disk_full:
                while installation.is_disk_full and not stop.wait(_RESTART_SECONDS):
                    pass
                continue
            if process.returncode == MachineError.exit_status:
                return
            quick_deaths = quick_deaths + 1 if time.monotonic() - started < _QUICK_SECONDS else 0
            stop.wait(_RESTART_SECONDS)

    thread = threading.Thread(target=supervise, name="local worker")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        shutil.rmtree(scratch, ignore_errors=True)
