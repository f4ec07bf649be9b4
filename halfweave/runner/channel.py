"""The child's side of the pipe to its parent, which enforces the deadlines that are announced here."""

import json
from typing import Any, TextIO

from .process import WORK_SECONDS


class Channel:
    def __init__(self, replies: TextIO) -> None:
        self._replies = replies

    def send(self, *message: Any) -> None:
        print(json.dumps(message), file=self._replies, flush=True)

    def working(self, doing: str) -> None:
        self.send("phase", doing, WORK_SECONDS, WORK_SECONDS)

    def running(self, doing: str, left: float, limit: float) -> None:
        self.send("phase", doing, left, limit)

    def waiting(self) -> None:
        self.send("phase", "waiting for the device", None, None)
