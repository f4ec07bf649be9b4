"""Read the back end's own kernels, which are the .cu files beside this one."""

from pathlib import Path


def kernel_text(file: str) -> bytes:
    return Path(__file__).with_name(file).read_bytes()
