"""TEMPORARY: old names, until their users have moved."""

from .child.profilers.ranges import RangeProfiler

Tracer = RangeProfiler
