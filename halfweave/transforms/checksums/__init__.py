"""Protect a matrix product with row and column checksums, in a program of their own beside the kernel."""
