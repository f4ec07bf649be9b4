"""Repeat a task in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def every(seconds: float, task: Callable[[], object]) -> Iterator[None]:
    """Calls `task` at this interval, in a thread, while the block runs."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            try:
                task()
            except Exception:
                logger.exception("A recurring task failed, and is tried again")

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
