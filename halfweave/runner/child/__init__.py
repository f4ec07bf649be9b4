"""The child process's side of a runner.

`main` reads commands, and `commands` hands each to the `device`, the `sources` or the `session`. A variant's
measurement starts in `measuring`, goes through `screening` for its error, and ends in `timing`.
"""

from .deep_thread import start_deep_thread

__all__ = ["start_deep_thread"]
