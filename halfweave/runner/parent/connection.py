"""Send the child a command, follow its progress, and end it when a deadline passes."""

import logging
import math
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.disk import has_room, no_temporary_room
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError
from halfweave.core.frozen import Frozen
from halfweave.runner.messages import (
    Answer,
    Command,
    Corrupted,
    Failed,
    MetricAnswer,
    MetricQuestion,
    Progress,
    StepQuestion,
    VariantNote,
    WaitingForDevice,
    decode,
    encode,
)

from .errors import Aborted, ChildKilled, ChildLost, OutOfTime
from .lock_holder import holder_of_awaited_lock
from .pipe import TooMuchOutput
from .process import Child, RunningChild
from .python_steps import StepCaller

_SILENT_WAIT_SECONDS = 0.5  # for the device, before users are told
_SIGNAL_HINTS = {
    signal.SIGSEGV: ", most often from an access outside a buffer",
    signal.SIGKILL: ", most often from a lack of memory",
}

NoteHandler = Callable[[VariantNote], None]

logger = logging.getLogger(__name__)


class _MetricFailed(Exception):
    """Carries an error of the caller's own function past the handlers that would blame the child for it."""


class Connection:
    def __init__(self, child: Child) -> None:
        self._child = child
        self.longest_command = child.confinement.seconds if child.confinement else math.inf  # in seconds
        self.custom_metric: Callable[[Array, Array], float | None] | None = None
        self.steps = StepCaller({})
        self.seconds_waited = 0.0  # for the device, while others used it
        self._last_lock_holder: str | None = None

    def ask(self, command: Command[Answer], seconds: float = math.inf, on_note: NoteHandler | None = None) -> Answer:
        """The command's answer. `seconds` limits the whole of it, without waiting for the device."""
        try:
            answer = self._exchange(command, seconds, on_note)
        except (ChildLost, HalfweaveError) as error:
            if command.needs_disk or not isinstance(error, InputError):
                self._check_disk()
            raise
        if command.needs_disk:
            self._check_disk()
        return answer

    def _check_disk(self) -> None:
        """On a full disk, a driver's build fails or crashes, which must not be stored as a variant's result."""
        if not has_room(self._child.scratch):
            raise self._disk_full() from None

    def _disk_full(self) -> HalfweaveError:
        self._child.stop()
        return no_temporary_room(self._child.scratch.parent)

    def _exchange(self, command: Command[Answer], seconds: float, on_note: NoteHandler | None) -> Answer:
        running = self._child.started()
        if self._child.aborted:
            raise Aborted
        running.send(encode(command))
        running.replies.begin_command()
        answer_class = command.answer_class()
        deadline, hard_deadline = time.monotonic() + seconds, time.monotonic() + self.longest_command
        progress, is_waiting = Progress(doing="the runner"), False
        try:
            while True:
                started = time.monotonic()
                if is_waiting:
                    line = self._wait_for_device(running, hard_deadline)
                    waited = time.monotonic() - started
                    self.seconds_waited += waited
                    deadline += waited
                else:
                    line = running.replies.read_line(min(started + progress.seconds_left, deadline, hard_deadline))
                message = decode(line)
                if isinstance(message, Progress):
                    progress, is_waiting = message, False
                elif isinstance(message, WaitingForDevice):
                    progress, is_waiting = Progress(doing="waiting for the device"), True
                elif isinstance(message, answer_class):
                    return message
                else:
                    self._handle(message, running, progress, on_note)
        except _MetricFailed as failure:
            self._child.stop()
            raise failure.args[0] from None
        except TimeoutError:
            self._child.stop()
            is_past_hard_deadline = time.monotonic() >= hard_deadline
            if time.monotonic() >= deadline and not is_past_hard_deadline:
                raise OutOfTime from None
            limit = self.longest_command if is_past_hard_deadline else progress.limit
            raise ChildLost(f"{progress.doing} did not end within {limit:g} s", progress, limit) from None
        except EOFError:
            raise self._how_it_ended(running, progress) from None
        except TooMuchOutput as excess:
            self._child.stop()
            raise ChildLost(f"{progress.doing} gave {excess}", progress) from None
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            self._child.stop()
            raise ChildLost(f"{progress.doing} garbled the runner's answer", progress) from None
        except KeyboardInterrupt:
            self._child.stop()
            raise

    def _handle(self, message: Frozen, running: RunningChild, progress: Progress, on_note: NoteHandler | None) -> None:
        match message:
            case VariantNote() if on_note:
                on_note(message)
            case MetricQuestion():
                running.send(encode(self._answer(message)))
            case StepQuestion():
                running.send(encode(self.steps.answer(message)))
            case Corrupted():
                self._child.stop()
                raise ChildLost(message.cause, progress)
            case Failed():
                error = message.error()
                raise self._disk_full() if isinstance(error, DiskFullError) else error

    def _wait_for_device(self, running: RunningChild, deadline: float) -> bytearray:
        """The next line. Two searches take turns batch by batch, which users are told only once."""
        with suppress(TimeoutError):
            return running.replies.read_line(min(time.monotonic() + _SILENT_WAIT_SECONDS, deadline))
        holder = holder_of_awaited_lock(running.process.pid)
        if holder != self._last_lock_holder:
            self._last_lock_holder = holder
            logger.warning("Waiting for the device, which is in use by %s.", holder)
        return running.replies.read_line(deadline)

    def _answer(self, question: MetricQuestion) -> MetricAnswer:
        try:
            if self.custom_metric is None:
                raise InputError("the metric is a Python function; give it to `halfweave.run`, `check` or `tune`")
            return MetricAnswer(figure=self.custom_metric(np.load(question.got_file), np.load(question.reference_file)))
        except Exception as error:
            raise _MetricFailed(error) from None

    def _how_it_ended(self, running: RunningChild, progress: Progress) -> Exception:
        with suppress(subprocess.TimeoutExpired):
            running.process.wait(5)
        self._child.stop()
        if self._child.aborted:
            return Aborted()
        status = running.process.returncode
        if status < 0:
            number = signal.Signals(-status)
            kind = ChildKilled if number in (signal.SIGKILL, signal.SIGTERM) else ChildLost
            return kind(f"{progress.doing} crashed with {number.name}{_SIGNAL_HINTS.get(number, '')}", progress)
        message = f"{progress.doing} ended with status {status}"
        if last_line := running.replies.last_error_line:
            message += f": {last_line}"
        return ChildLost(message, progress)
