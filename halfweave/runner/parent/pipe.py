"""Read a child's replies line by line, against a deadline and a cap on their size."""

import os
import selectors
import time

MAX_REPLY_BYTES = 256 * 2**20  # all that a child says in answer to one command
_CHUNK_BYTES = 2**16
_STDERR_BYTES = 2000
_LONGEST_SELECT = 300  # seconds; a deadline may be infinite


class TooMuchOutput(Exception):
    pass


class ReplyPipe:
    """It also drains the child's stderr, which would otherwise fill up and block the child."""

    def __init__(self, replies: int, stderr: int) -> None:
        """It takes over the file descriptor `replies`."""
        self._replies = replies
        self._stderr = stderr
        self._selector = selectors.PollSelector()
        for descriptor in (replies, stderr):
            self._selector.register(descriptor, selectors.EVENT_READ)
        self._pending = bytearray()
        self._bytes_left = MAX_REPLY_BYTES
        self._end_of_stderr = b""

    def close(self) -> None:
        os.close(self._replies)

    def begin_command(self) -> None:
        self._bytes_left = MAX_REPLY_BYTES

    @property
    def last_error_line(self) -> str | None:
        lines = self._end_of_stderr.decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else None

    def read_line(self, deadline: float) -> bytearray:
        """It raises `TimeoutError` at the deadline, and `EOFError` if the child has ended."""
        searched = 0
        while (end := self._pending.find(b"\n", searched)) < 0:
            searched = len(self._pending)
            ready = [key.fd for key, _ in self._selector.select(min(deadline - time.monotonic(), _LONGEST_SELECT))]
            if time.monotonic() >= deadline:
                raise TimeoutError
            if self._stderr in ready:
                self._read_stderr()
            if self._replies in ready:
                self._read_replies()
        line = self._pending[:end]
        del self._pending[: end + 1]
        return line

    def _read_stderr(self) -> None:
        chunk = os.read(self._stderr, _CHUNK_BYTES)
        if not chunk:
            self._selector.unregister(self._stderr)
        self._end_of_stderr = (self._end_of_stderr + chunk)[-_STDERR_BYTES:]

    def _read_replies(self) -> None:
        chunk = os.read(self._replies, _CHUNK_BYTES)
        if not chunk:
            raise EOFError
        self._pending += chunk
        self._bytes_left -= len(chunk)
        if self._bytes_left < 0:
            raise TooMuchOutput(f"over {MAX_REPLY_BYTES >> 20} MiB of output")
