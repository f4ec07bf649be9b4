"""Start a child process, ask it things, and end it when a deadline passes.

Both ways carry lines of JSON. A child runs users' native code, so nothing that it says is unpickled.
"""

import atexit
import contextlib
import json
import logging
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
from typing import TYPE_CHECKING, Any, Self

from halfweave.core import errors
from halfweave.core.disk import has_room, no_temporary_room

from .environment import child_environment
from .lock_holder import holder_of_awaited_lock

if TYPE_CHECKING:
    from .confinement import Confinement

WORK_SECONDS = 300  # for anything that is not a kernel's run: parsing, building, making inputs
MAX_REPLY_BYTES = 256 * 2**20  # all that a child says in answer to one command
_LAST_WORDS_BYTES = 2000
_SILENT_WAIT_SECONDS = 0.5
_ERRORS = {kind.__name__: kind for kind in (errors.InputError, errors.MachineError, errors.RunError)}
_NEEDING_NO_ROOM = ("list_devices", "parse", "check_aspect", "draft", "weave", "export", "signatures")

logger = logging.getLogger(__name__)


class ChildLost(Exception):
    """The child died, was killed, or can no longer be trusted. `doing` is the phase that it was in."""

    def __init__(self, message: str, doing: str, variant: str | None, timeout: float | None = None) -> None:
        super().__init__(message)
        self.doing = doing
        self.variant = variant  # the id of the one that it was busy with
        self.timeout = timeout  # that it ran into


class ChildKilled(ChildLost):
    """From outside: by the system for lack of memory, or by someone who had no quarrel with the variant."""


class Aborted(Exception):
    """Another thread has called the work off."""


class OutOfTime(Exception):
    """The caller's own time ran out, which says nothing about the work."""


class _Unanswered(Exception):
    """Carries an error of the caller's own function past the handlers that would blame the child for it."""


def _no_answer(_: Any) -> None:
    raise errors.InputError("a custom metric is a Python function, which only `halfweave.tune` can be given")


class Child:
    def __init__(self, confinement: "Confinement | None" = None) -> None:
        self.longest = confinement.seconds if confinement else math.inf  # that one command may take
        self.aborted = False
        self.answer: Callable[[Any], Any] = _no_answer  # to a question of the child's
        self._confinement = confinement
        self._scratch = tempfile.TemporaryDirectory(prefix="halfweave-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.waited = 0.0  # for the device, while others used it
        self._process: subprocess.Popen[bytes] | None = None
        self._replies = -1
        self._pending = bytearray()
        self._room = MAX_REPLY_BYTES
        self._last_words = b""
        self._waited_for: str | None = None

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

    def abort(self) -> None:
        """The one method for another thread. The command under way, and each later one, raises `Aborted`."""
        self.aborted = True
        if process := self._process:
            _kill(process)

    def stop(self) -> None:
        if self._process is None:
            return
        process, self._process = self._process, None
        _kill(process)
        with contextlib.suppress(BrokenPipeError), process:
            os.close(self._replies)
        self._pending.clear()

    def warm_up(self, *, with_device: bool) -> None:
        """Start it, and have it load what parsing or using a device takes, with no waiting for that."""
        self._tell(self._start(), "warm_up", {"with_device": with_device})

    @staticmethod
    def _tell(process: subprocess.Popen[bytes], command: str, arguments: dict[str, Any]) -> None:
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps([command, arguments]).encode() + b"\n")
            process.stdin.flush()

    def _start(self) -> subprocess.Popen[bytes]:
        self.stop()
        self._replies, theirs = os.pipe()
        self._last_words = b""
        # Kernels and drivers print, so replies have a pipe of their own. `-P` keeps the working folder off the path.
        command, confinement = [sys.executable, "-P", "-m", f"{__package__}.child", str(theirs)], self._confinement
        self._process = subprocess.Popen(
            confinement.command(command, self.scratch) if confinement else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[theirs],
            env=confinement.environment(self.scratch) if confinement else child_environment(self.scratch),
            cwd=self.scratch if confinement else None,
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
        needs_room = command not in _NEEDING_NO_ROOM
        try:
            result = self._ask(command, seconds, notes, arguments)
        except (ChildLost, errors.HalfweaveError) as error:
            if needs_room or not isinstance(error, errors.InputError):
                self._check_room()
            raise
        if needs_room:
            self._check_room()
        return result

    def _check_room(self) -> None:
        """On a full disk, a driver's build fails or crashes, which must not be stored as a variant's result."""
        if not has_room(self.scratch):
            self.stop()
            raise no_temporary_room(self.scratch.parent) from None

    def _ask(self, command: str, seconds: float, notes: Callable[[Any], None] | None, arguments: dict[str, Any]) -> Any:
        process = self._process or self._start()
        if self.aborted:
            raise Aborted
        self._tell(process, command, arguments)
        self._room = MAX_REPLY_BYTES
        give_up, at_the_latest = time.monotonic() + seconds, time.monotonic() + self.longest
        doing, limit = "the runner", float(WORK_SECONDS)
        variant = None
        left: float | None = limit
        try:
            while True:
                started = time.monotonic()
                deadline = math.inf if left is None else min(started + left, give_up)
                read = self._read_after_waiting if left is None else self._read
                reply = read(process, min(deadline, at_the_latest))
                if left is None:
                    self.waited += time.monotonic() - started
                    give_up += time.monotonic() - started
                match reply:
                    case ["phase", doing, left, limit, variant]:
                        pass
                    case ["note", note] if notes:
                        notes(note)
                    case ["question", question]:
                        self._reply_to(process, question)
                    case ["result", result]:
                        return result
                    case ["spoilt", message]:
                        self.stop()
                        raise ChildLost(message, doing, variant)
                    case ["error", errors.DiskFullError.__name__, _, _]:
                        self.stop()
                        raise no_temporary_room(self.scratch.parent)
                    case ["error", kind, cause, place]:
                        raise _ERRORS[kind](cause, place)
        except _Unanswered as unanswered:
            self.stop()
            raise unanswered.args[0] from None
        except TimeoutError:
            self.stop()
            if time.monotonic() >= at_the_latest:
                limit = self.longest
            elif time.monotonic() >= give_up:
                raise OutOfTime from None
            raise ChildLost(f"{doing} did not end within {limit:g} s", doing, variant, limit) from None
        except EOFError:
            raise self._how_it_ended(process, doing, variant) from None
        except OverflowError:
            self.stop()
            raise ChildLost(f"{doing} gave over {MAX_REPLY_BYTES >> 20} MiB of output", doing, variant) from None
        except (ValueError, TypeError, LookupError, RecursionError):
            self.stop()
            raise ChildLost(f"{doing} garbled the runner's answer", doing, variant) from None
        except KeyboardInterrupt:
            self.stop()
            raise

    def _read_after_waiting(self, process: subprocess.Popen[bytes], deadline: float) -> Any:
        """For the device. Two searches take turns batch by batch, which is said once."""
        with contextlib.suppress(TimeoutError):
            return self._read(process, min(time.monotonic() + _SILENT_WAIT_SECONDS, deadline))
        if (holder := holder_of_awaited_lock(process.pid)) != self._waited_for:
            self._waited_for = holder
            logger.warning("Waiting for the device, which is in use by %s.", holder)
        return self._read(process, deadline)

    def _reply_to(self, process: subprocess.Popen[bytes], question: Any) -> None:
        try:
            answer = self.answer(question)
        except Exception as error:
            raise _Unanswered(error) from None
        self._tell(process, "answer", {"answer": answer})

    def _read(self, process: subprocess.Popen[bytes], deadline: float) -> Any:
        assert process.stderr is not None
        searched = 0
        with selectors.DefaultSelector() as selector:
            for pipe in (self._replies, process.stderr.fileno()):
                selector.register(pipe, selectors.EVENT_READ)
            while (end := self._pending.find(b"\n", searched)) < 0:
                searched = len(self._pending)
                ready = [key.fd for key, _ in selector.select(min(deadline - time.monotonic(), WORK_SECONDS))]
                if time.monotonic() >= deadline:
                    raise TimeoutError
                if process.stderr.fileno() in ready:
                    if not (chunk := os.read(process.stderr.fileno(), 2**16)):
                        selector.unregister(process.stderr.fileno())
                    self._last_words = (self._last_words + chunk)[-_LAST_WORDS_BYTES:]
                if self._replies in ready:
                    if not (chunk := os.read(self._replies, 2**16)):
                        raise EOFError
                    self._pending += chunk
                    self._room -= len(chunk)
                    if self._room < 0:
                        raise OverflowError
        line = self._pending[:end]
        del self._pending[: end + 1]
        return json.loads(line)

    def _how_it_ended(self, process: subprocess.Popen[bytes], doing: str, variant: str | None) -> Exception:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        self.stop()
        if self.aborted:
            return Aborted()
        if process.returncode < 0:
            number = signal.Signals(-process.returncode)
            hints = {
                signal.SIGSEGV: ", most often from an access outside a buffer",
                signal.SIGKILL: ", most often from a lack of memory",
            }
            kind = ChildKilled if number in (signal.SIGKILL, signal.SIGTERM) else ChildLost
            return kind(f"{doing} crashed with {number.name}{hints.get(number, '')}", doing, variant)
        last = "".join(f": {line}" for line in self._last_words.decode(errors="replace").strip().splitlines()[-1:])
        return ChildLost(f"{doing} ended with status {process.returncode}{last}", doing, variant)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


_ahead: list[Child] = []


def start_ahead(*, with_device: bool) -> None:
    """Start the child that `new_child` gives next."""
    _ahead.append(child := Child())
    atexit.register(child.close)
    child.warm_up(with_device=with_device)


def new_child() -> Child:
    return _ahead.pop() if _ahead else Child()
