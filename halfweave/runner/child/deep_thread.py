"""Start a thread that has the stack for reading a deeply nested source."""

import os
import sys
import threading
from collections.abc import Callable

# Clang, and the weaver after it, go down one level for each term of a long sum. That takes the weaver three calls.
_RECURSION_LIMIT, _STACK_BYTES = 90_000, 512 * 2**20
_LATER_STACK_BYTES = 64 * 2**20  # each of NVRTC's threads counts against a confined process's memory with all of it


def start_deep_thread(work: Callable[[], None]) -> threading.Thread:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.stack_size(_STACK_BYTES)
    os.environ["LIBCLANG_NOTHREADS"] = "1"  # or else Clang parses on a thread of its own, with 8 MiB
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    threading.stack_size(_LATER_STACK_BYTES)
    return thread
