import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from halfweave.errors import HalfweaveError

from .api import JobLost


@contextmanager
def every(seconds: float, tell: Callable[[], object]) -> Iterator[None]:
    """Tell the server something again and again, from a thread. If that fails, the main thread finds out by itself."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            with suppress(HalfweaveError, JobLost):
                tell()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
