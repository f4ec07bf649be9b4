import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def every(seconds: float, act: Callable[[], object]) -> Iterator[None]:
    """Do something again and again, in a thread."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            try:
                act()
            except Exception:
                logger.exception("A recurring task failed, and is tried again")

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
