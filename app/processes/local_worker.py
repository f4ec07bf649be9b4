"""The workers that `halfweave serve` starts beside itself."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from halfweave.backends.registry import USUAL_LANGUAGE
from halfweave.core.devices import Device
from halfweave.core.errors import MachineError

from ..storage.installation import Installation

FIRST_NAME = "local"

_SECRETS = ("HALFWEAVE_ADMIN_TOKEN", "HALFWEAVE_TOKEN", "HALFWEAVE_METRICS_TOKEN", "HALFWEAVE_DATABASE_URL")
_RESTART_SECONDS = 2
_QUICK_SECONDS, _MOST_QUICK_DEATHS = 10, 5


class LocalWorkers:
    """The first has the device that was asked for. One for another language starts when a campaign waits for it."""

    def __init__(
        self, installation: Installation, environment: Mapping[str, str], address: str, wish: str | None
    ) -> None:
        self._installation = installation
        self._environment = environment
        self._address = address
        self._wish = wish
        self._languages = set() if wish else {USUAL_LANGUAGE}  # that have got a worker
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._start(FIRST_NAME, wish, None)

    def cover(self, languages: Collection[str], first_device: Device | None) -> None:
        """Start a worker for each of these that has none. `first_device` is what the first one has reported."""
        wish = None
        if self._wish:
            if first_device is None:  # only that tells which language the wish was for
                return
            self._languages.update(first_device.languages)
            # Whoever has chosen one of NVIDIA's boards means it for every language.
            wish = first_device.address if "NVIDIA" in first_device.model else None
        for language in set(languages) - self._languages:
            self._languages.add(language)
            self._start(f"{FIRST_NAME}-{language}", wish, language)

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _start(self, name: str, wish: str | None, language: str | None) -> None:
        command = [sys.executable, "-P", "-m", "halfweave.workers", self._address, name, wish or "", language or ""]
        thread = threading.Thread(target=self._supervise, args=(command,), name=f"worker {name}")
        thread.start()
        self._threads.append(thread)

    def _supervise(self, command: list[str]) -> None:
        """A worker is started again if it dies, unless that is for lack of a device, or it keeps dying at once."""
        quick_deaths = 0
        while not self._stopping.is_set() and quick_deaths < _MOST_QUICK_DEATHS:
            started = time.monotonic()
            status = self._run(command)
            if self._installation.is_disk_full:
                while self._installation.is_disk_full and not self._stopping.wait(_RESTART_SECONDS):
                    pass
                continue
            if status == MachineError.exit_status:
                return
            quick_deaths = quick_deaths + 1 if time.monotonic() - started < _QUICK_SECONDS else 0
            self._stopping.wait(_RESTART_SECONDS)

    def _run(self, command: list[str]) -> int:
        # It ends when its input closes, so it cannot outlive a server that is killed.
        with subprocess.Popen(command, env=self._environment, stdin=subprocess.PIPE, start_new_session=True) as process:
            while process.returncode is None and not self._stopping.is_set():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
        return process.returncode


@contextmanager
def local_workers(installation: Installation, token: str, address: str, wish: str | None) -> Iterator[LocalWorkers]:
    with installation.database.using_reserve():
        scratch = tempfile.mkdtemp(prefix="halfweave-worker-")
    environment = {name: value for name, value in os.environ.items() if name not in _SECRETS} | {
        "HALFWEAVE_WORKER_TOKEN": token,
        "XDG_CACHE_HOME": str(installation.settings.data.absolute() / "cache"),
        "TMPDIR": scratch,
    }
    workers = LocalWorkers(installation, environment, address, wish)
    try:
        yield workers
    finally:
        workers.stop()
        shutil.rmtree(scratch, ignore_errors=True)
