"""Run the user's program: in the foreground, as their shell would, or again and out of sight."""

import os
import signal
import stat
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from halfweave.backends.registry import DEFAULT_BACKEND
from halfweave.core.errors import InputError

_STANDARD_INPUT, STANDARD_ERROR = 0, 2
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT)  # which the program gets too


class Ending(NamedTuple):
    status: int | None  # as a shell has it, or None if it was ended for taking too long
    seconds: float
    was_interrupted: bool = False  # by a signal that asks Halfweave to end too


class Command:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.name = Path(words[0]).name
        if self.name.startswith("python"):
            self.name = next((Path(word).name for word in words[1:] if not word.startswith("-")), self.name)
        mode = os.fstat(_STANDARD_INPUT).st_mode
        self._input_start = os.lseek(_STANDARD_INPUT, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self.loses_input = stat.S_ISFIFO(mode) or os.isatty(_STANDARD_INPUT)  # when it is run again

    def run(self, variables: Mapping[str, str], output: int | None = None) -> Ending:
        """`output` is a descriptor that takes the place of its standard output."""
        started = time.monotonic()
        with self._start(variables, stdout=output) as process, _passing_signals_to(process) as signals:
            process.wait()
        was_interrupted = not signals <= {signal.SIGUSR1, signal.SIGUSR2}
        return Ending(_status_of(process), time.monotonic() - started, was_interrupted)

    def run_again(self, variables: Mapping[str, str], output: Path, limit: float | None = None) -> Ending:
        """Its standard input is the same as before if that is a file, and otherwise empty."""
        if self._input_start is not None:
            os.lseek(_STANDARD_INPUT, self._input_start, os.SEEK_SET)
        streams = {"stdin": subprocess.DEVNULL if self._input_start is None else None, "stderr": subprocess.DEVNULL}
        started = time.monotonic()
        with output.open("wb") as file, self._start(variables, stdout=file, process_group=0, **streams) as process:
            try:
                # `wait` with a limit polls, which would blur the time.
                _wait_for_end(process, limit)
                seconds = time.monotonic() - started
                return Ending(None if process.poll() is None else _status_of(process), seconds)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def _start(self, variables: Mapping[str, str], **keys: Any) -> "subprocess.Popen[bytes]":
        environment = {**os.environ, **DEFAULT_BACKEND.variables_for_program(), **variables}
        try:
            return subprocess.Popen(self.words, env=environment, close_fds=False, **keys)
        except OSError as error:
            hint = (
                f"; write ./{self.words[0]}"
                if isinstance(error, FileNotFoundError) and Path(self.words[0]).is_file()
                else ""
            )
            raise InputError(f"it cannot be started: {error.strerror}{hint}", self.words[0]) from None


def _wait_for_end(process: "subprocess.Popen[bytes]", limit: float | None) -> None:
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    waiter.join(limit)


def _status_of(process: "subprocess.Popen[bytes]") -> int:
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


@contextmanager
def _passing_signals_to(process: "subprocess.Popen[bytes]") -> Iterator[set[int]]:
    received: set[int] = set()

    def pass_on(number: int, _: object) -> None:
        received.add(number)
        if number in _PASSED_ON:
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)

    earlier = {number: signal.signal(number, pass_on) for number in (*_PASSED_ON, *_FROM_TERMINAL)}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
