"""Protect a matrix product with row and column checksums, in a program of their own beside the kernel."""


def checksum_kernel(kernel: str) -> str:
    """Return the name of the kernel that checks this one, which is also the stem of its file."""
    return f"{kernel}_checksums"
