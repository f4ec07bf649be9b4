"""TEMPORARY: old names, until their users have moved."""

from .child.execution.memory import Buffers as Buffers
