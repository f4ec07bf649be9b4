"""Start a child process, ask it things, and end it when a deadline passes.

Both ways carry lines of JSON. A child runs users' native code, so nothing that it says is unpickled.
"""

import atexit
import contextlib
import json
import math
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from .. import errors
from .environment import child_environment

WORK_SECONDS = 300  # for anything that is not a kernel's run: parsing, building, making inputs
_ERRORS = {kind.__name__: kind for kind in (errors.InputError, errors.MachineError, errors.RunError)}


class ChildLost(Exception):
    """The child died, was killed, or can no longer be trusted. `doing` is the phase that it was in."""

    def __init__(self, message: str, doing: str, variant: str | None, timeout: float | None = None) -> None:
        super().__init__(message)
        self.doing = doing
        self.variant = variant  # the id of the one that it was busy with
        self.timeout = timeout  # that it ran into


class OutOfTime(Exception):
    """The caller's own time ran out, which says nothing about the work."""


class Child:
    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="halfweave-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.waited = 0.0  # for the device, while others used it
        self._process: subprocess.Popen[bytes] | None = None
        self._replies = -1
        self._pending = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def close(self) -> None:
        self.stop()
        self._scratch.cleanup()

    def stop(self) -> None:
        if self._process is None:
            return
        process, self._process = self._process, None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), process:
            os.close(self._replies)
        self._pending.clear()

    def warm_up(self) -> None:
        """Start it, and have it load what using a device takes, with no waiting for that."""
        self._tell(self._start(), "warm_up", {})

    @staticmethod
    def _tell(process: subprocess.Popen[bytes], command: str, arguments: dict[str, Any]) -> None:
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps([command, arguments]).encode() + b"\n")
            process.stdin.flush()

    def _start(self) -> subprocess.Popen[bytes]:
        self.stop()
        self._replies, theirs = os.pipe()
        # Kernels and drivers print, so replies have a pipe of their own. `-P` keeps the working folder off the path.
        with (self.scratch / "stderr").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child", str(theirs)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[theirs],
                env=child_environment(self.scratch),
                start_new_session=True,
            )
        os.close(theirs)
        return self._process

    def ask(
        self,
        command: str,
        *,
        seconds: float = math.inf,
        notes: Callable[[Any], None] | None = None,
        **arguments: Any,
    ) -> Any:
        """The command's result. `seconds` limits the whole of it, without waiting for the device."""
        process = self._process if self._process and self.alive else self._start()
        self._tell(process, command, arguments)
        give_up = time.monotonic() + seconds
        doing, limit = "the runner", float(WORK_SECONDS)
        variant = None
        left: float | None = limit
        try:
            while True:
                started = time.monotonic()
                reply = self._read(math.inf if left is None else min(started + left, give_up))
                if left is None:
                    self.waited += time.monotonic() - started
                    give_up += time.monotonic() - started
                match reply:
                    case ["phase", doing, left, limit, variant]:
                        pass
                    case ["note", note] if notes:
                        notes(note)
                    case ["result", result]:
                        return result
                    case ["spoilt", message]:
                        self.stop()
                        raise ChildLost(message, doing, variant)
                    case ["error", kind, cause, place]:
                        raise _ERRORS[kind](cause, place)
        except TimeoutError:
            self.stop()
            if time.monotonic() >= give_up:
                raise OutOfTime from None
            raise ChildLost(f"{doing} did not end within {limit:g} s", doing, variant, limit) from None
        except EOFError:
            raise ChildLost(f"{doing} {self._how_it_ended(process)}", doing, variant) from None
        except KeyboardInterrupt:
            self.stop()
            raise

    def _read(self, deadline: float) -> Any:
        searched = 0
        with selectors.DefaultSelector() as selector:
            selector.register(self._replies, selectors.EVENT_READ)
            while (end := self._pending.find(b"\n", searched)) < 0:
                searched = len(self._pending)
                if not selector.select(None if deadline == math.inf else max(deadline - time.monotonic(), 0)):
                    raise TimeoutError
                if not (chunk := os.read(self._replies, 2**16)):
                    raise EOFError
                self._pending += chunk
        line = self._pending[:end]
        del self._pending[: end + 1]
        return json.loads(line)

    def _how_it_ended(self, process: subprocess.Popen[bytes]) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        self.stop()
        if process.returncode < 0:
            number = signal.Signals(-process.returncode)
            hints = {
                signal.SIGSEGV: ", most often from an access outside a buffer",
                signal.SIGKILL: ", most often from a lack of memory",
            }
            return f"crashed with {number.name}{hints.get(number, '')}"
        last_words = (self.scratch / "stderr").read_bytes()[-2000:].decode(errors="replace").strip().splitlines()
        return f"ended with status {process.returncode}" + "".join(f": {line}" for line in last_words[-1:])


_ahead: list[Child] = []


def start_ahead() -> None:
    """Start the child that `new_child` gives next."""
    _ahead.append(child := Child())
    atexit.register(child.close)
    child.warm_up()


def new_child() -> Child:
    return _ahead.pop() if _ahead else Child()
