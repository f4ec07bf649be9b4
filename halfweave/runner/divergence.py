"""TEMPORARY: old names, until their users have moved."""

from .child.profilers.divergence import DivergenceProfiler

Lockstep = DivergenceProfiler
