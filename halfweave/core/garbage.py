"""Keep the garbage collector from going again and again through large trees, and give freed memory back."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector. What becomes garbage meanwhile is found in one pass afterwards."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def loading_modules() -> Iterator[None]:
    """For the imports at the start of our own processes. All that exists by then is kept, and never searched again."""
    with collector_paused():
        yield
        gc.freeze()


def return_free_memory() -> None:
    """A runner keeps what it has freed, for its next arrays. Gigabytes that a driver cannot use should go back."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's
        trim(0)
