"""TEMPORARY: old names, until their users have moved."""

from typing import Any

from .parent.process import prestart_child

start_ahead = prestart_child


def __getattr__(name: str) -> Any:
    if name != "Aborted":
        raise AttributeError(name)
    from .parent.errors import Aborted

    return Aborted
