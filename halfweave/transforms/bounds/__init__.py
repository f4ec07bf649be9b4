"""Kernels that test each access against the bounds of its array."""
