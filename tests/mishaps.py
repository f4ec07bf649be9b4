"""A service whose parts can be killed, and started again as a supervisor would."""

import os
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.servers import FOUR_FORMATS, SMALL_CAMPAIGN, SMALL_KERNEL, descendants, serving, until
from tests.stores import free_port

LONG = FOUR_FORMATS + "reuse = false\n"
LONG_KERNEL = SMALL_KERNEL.replace("y[i] = by * x[i];", "double scaled = by * x[i];\n    y[i] = scaled + x[i];")
ENDLESS = (
    SMALL_CAMPAIGN + "timeout = 3000",
    {"scale.cl": SMALL_KERNEL.replace("y[i] = ", "while (*(volatile __global double *) x > 0) y[i] = ")},
)
PARTS = ("worker", "runner", "app", "redis", "postgres")
DOWN_SECONDS = 2


def runners_of(worker, busy_for=0):
    """Gives the ids of its runners that have used this many seconds of processor time."""
    found = []
    for pid in descendants(worker.pid):
        with suppress(OSError):
            state, *figures = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            if state != "Z" and int(figures[10]) >= busy_for * os.sysconf("SC_CLK_TCK"):
                found.append(pid)
    return found


class Service(ExitStack):
    """A server and a worker, with every setting at its default."""

    def __init__(self, store, env=None):
        super().__init__()
        self._store, self._port, self._env = store, free_port(), env

    def __enter__(self):
        self._start_app()
        self.worker = self.enter_context(self.server.worker())
        return self

    def _start_app(self):
        self.server = self.enter_context(serving(self._store, "--no-worker", port=self._port, env=self._env))

    def measured(self, id_):
        """Counts the campaign's variants, as 0 while the database is down."""
        response = self.server.api.get(f"/campaigns/{id_}")
        return 0 if response.status_code == 503 else response.json()["progress"]["measured"]

    def kill(self, part):
        """Sends it SIGKILL, and starts it again a moment later."""
        if part == "runner":
            os.kill(until(lambda: runners_of(self.worker))[0], signal.SIGKILL)
        elif part == "worker":
            self.worker.kill()
            time.sleep(DOWN_SECONDS)
            self.worker = self.enter_context(self.server.worker())
        elif part == "app":
            self.server.process.kill()
            time.sleep(DOWN_SECONDS)
            self._start_app()
        else:
            daemon = getattr(self._store, part)
            daemon.kill()
            time.sleep(DOWN_SECONDS)
            daemon.start()
