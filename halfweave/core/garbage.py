"""Keep Python's garbage collector from going again and again through a large tree, or through all modules."""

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
