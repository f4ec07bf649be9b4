"""TEMPORARY: old names, until their users have moved."""

from types import SimpleNamespace
from typing import Any

from halfweave.backends.errors import BuildFailed as BuildFailed


def build(context: Any, source: bytes) -> Any:
    return SimpleNamespace(program=context.compile(source).native)
