"""Stored kernels, with versions."""
