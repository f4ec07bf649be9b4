"""TEMPORARY: old names, until their users have moved."""

from .child.execution.executable import Executable as Executable
