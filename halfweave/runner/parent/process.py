"""Start and stop the child process.

The command line starts one before it loads anything else, so this module must import nothing heavy, not even
`messages`.
"""

import atexit
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from halfweave.runner.environment import child_environment

from .pipe import ReplyPipe

if TYPE_CHECKING:
    from halfweave.runner.confinement import Confinement

_CHILD_MODULE = "halfweave.runner.child"


class RunningChild(NamedTuple):
    process: subprocess.Popen[bytes]
    replies: ReplyPipe

    def send(self, line: str) -> None:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):  # reading will tell how it has ended
            self.process.stdin.write(line.encode())
            self.process.stdin.flush()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


class Child:
    """At most one process at a time, and the scratch folder that each passes on to the next."""

    def __init__(self, confinement: "Confinement | None" = None) -> None:
        self.confinement = confinement
        self.aborted = False
        self._folder = tempfile.TemporaryDirectory(prefix="halfweave-", ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self._running: RunningChild | None = None

    @property
    def alive(self) -> bool:
        return self._running is not None and self._running.process.poll() is None

    def started(self) -> RunningChild:
        """The process, which is started if there is none."""
        return self._running or self._start()

    def warm_up(self, *, with_device: bool) -> None:
        """Start a new process, which loads what parsing or using a device takes while it has no command yet."""
        self._start("--load-drivers" if with_device else "--load-parser")

    def abort(self) -> None:
        """The one method for another thread. The command under way, and each later one, raises `Aborted`."""
        self.aborted = True
        if running := self._running:
            running.kill()

    def stop(self) -> None:
        running, self._running = self._running, None
        if running is None:
            return
        running.kill()
        # Leaving the process's context closes its pipes, and waits for it.
        with suppress(BrokenPipeError), running.process:
            running.replies.close()

    def close(self) -> None:
        self.stop()
        self._folder.cleanup()

    def _start(self, *flags: str) -> RunningChild:
        self.stop()
        # Kernels and drivers print, so replies have a pipe of their own.
        read_end, write_end = os.pipe()
        # `-P` keeps the working folder off the path.
        command = [sys.executable, "-P", "-m", _CHILD_MODULE, str(write_end), *flags]
        confinement = self.confinement
        process = subprocess.Popen(
            confinement.command(command, self.scratch) if confinement else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[write_end],
            env=confinement.environment(self.scratch) if confinement else child_environment(self.scratch),
            cwd=self.scratch if confinement else None,
            start_new_session=True,
        )
        os.close(write_end)
        assert process.stderr is not None
        self._running = RunningChild(process, ReplyPipe(read_end, process.stderr.fileno()))
        return self._running


_prestarted: list[Child] = []


def prestart_child(*, with_device: bool) -> None:
    """Start the child that the next unconfined runner will get, so that it loads while this process does."""
    child = Child()
    _prestarted.append(child)
    atexit.register(child.close)
    child.warm_up(with_device=with_device)


def new_child(confinement: "Confinement | None") -> Child:
    if _prestarted and confinement is None:
        return _prestarted.pop()
    return Child(confinement)
