"""The GPU that is emulated, which has compute capability 9.0, and the launches that it refuses."""

import math

from halfweave.backends.context import Size
from halfweave.backends.errors import LaunchFailed
from halfweave.backends.ptx.module import Function

ARCHITECTURE = "compute_90"
WARP_SIZE = 32
MOST_THREADS = 1024  # in a block
LARGEST_BLOCK = (1024, 1024, 64)
LARGEST_GRID = (2**31 - 1, 65535, 65535)
CONSTANT_BYTES = 64 * 2**10
LOCAL_BYTES = 512 * 2**10  # of a thread
STATIC_SHARED_BYTES = 48 * 2**10
SHARED_BYTES = 227 * 2**10  # with the dynamic ones


def most_threads(kernel: Function) -> int:
    return min(kernel.most_threads or MOST_THREADS, MOST_THREADS)


def check_launch(kernel: Function, grid: Size, block: Size, shared_bytes: int) -> None:
    """Both sizes have three axes."""
    threads, required = most_threads(kernel), kernel.block_directive("reqntid")
    if math.prod(block) > threads or not _fits(block, LARGEST_BLOCK):
        limit = f"{threads:,} threads, and {_shape(LARGEST_BLOCK)} along its axes"
        raise LaunchFailed(f"a block of {_shape(block)} is beyond the limit of {limit}", threads)
    if required and block != required:
        raise LaunchFailed(f"the kernel requires a block of {_shape(required)}", threads)
    if not _fits(grid, LARGEST_GRID):
        raise LaunchFailed(f"a grid of {_shape(grid)} is beyond the limit of {_shape(LARGEST_GRID)}")
    if shared_bytes > SHARED_BYTES:
        raise LaunchFailed(f"it needs {shared_bytes:,} bytes of shared memory, and a block has {SHARED_BYTES:,}")


def _fits(size: Size, largest: Size) -> bool:
    return all(1 <= length <= limit for length, limit in zip(size, largest, strict=True))


def _shape(size: Size) -> str:
    return " × ".join(map(str, size))
