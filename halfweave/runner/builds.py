"""TEMPORARY: old names, until their users have moved."""

from .child.execution.builds import Builds as Builds
