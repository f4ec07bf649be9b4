"""Turn a launch's sizes in threads into CUDA's grid and block."""

import math
from functools import lru_cache

from halfweave.backends.context import Size
from halfweave.backends.errors import LaunchFailed

# Of every GPU that CUDA 13 supports.
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
_LARGEST_BLOCK = (1024, 1024, 64)
_USUAL_THREADS = 256  # in a block whose size is left open


@lru_cache(maxsize=1024)
def grid_and_block(global_size: Size, local_size: Size | None, most_threads: int) -> tuple[int, ...]:
    """Three dimensions of each. `most_threads` is the kernel's limit for a block."""
    block = local_size or _dividing_block(global_size, min(most_threads, _USUAL_THREADS))
    if len(block) != len(global_size) or not 1 <= len(block) <= 3 or min(*block, *global_size) < 1:
        raise LaunchFailed(
            f"{list(global_size)} threads in blocks of {list(block)} are not a valid launch", most_threads
        )
    if math.prod(block) > most_threads or _exceeds(block, _LARGEST_BLOCK):
        cause = f"a block of {list(block)} is over {most_threads} threads, or over {list(_LARGEST_BLOCK)}"
        raise LaunchFailed(cause, most_threads)
    if any(threads % size for threads, size in zip(global_size, block, strict=True)):
        raise LaunchFailed(
            f"{list(global_size)} threads are not a whole number of blocks of {list(block)}", most_threads
        )
    grid = tuple(threads // size for threads, size in zip(global_size, block, strict=True))
    if _exceeds(grid, _LARGEST_GRID):
        raise LaunchFailed(f"a grid of {list(grid)} is over CUDA's limit of {list(_LARGEST_GRID)}")
    padding = (1,) * (3 - len(block))
    return (*grid, *padding, *block, *padding)


def _exceeds(sizes: Size, limits: Size) -> bool:
    return any(size > limit for size, limit in zip(sizes, limits, strict=False))


def _dividing_block(global_size: Size, most_threads: int) -> Size:
    """Each dimension in turn gets its largest divisor that still fits."""
    block: list[int] = []
    for threads, limit in zip(global_size, _LARGEST_BLOCK, strict=False):
        room = min(most_threads // math.prod(block), limit)
        block.append(next(size for size in range(room, 0, -1) if threads % size == 0))
    return tuple(block)
