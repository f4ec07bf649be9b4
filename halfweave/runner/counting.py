"""TEMPORARY: old names, until their users have moved."""

from .child.profilers.operations import OperationProfiler

Tally = OperationProfiler
