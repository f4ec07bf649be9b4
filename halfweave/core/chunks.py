"""Go through arrays of gigabytes a chunk at a time, so that neither they nor what is made of them fill the memory."""

import math
import mmap
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .arrays import Array

VALUES_IN_CHUNK = 2**18  # as doubles, a few such arrays fit into a processor's cache
_LEAST_RELEASED = 2**24  # bytes of a file


def spans(count: int, values_in_element: int = 1) -> Iterator[slice]:
    step = max(VALUES_IN_CHUNK // values_in_element, 1)
    return (slice(first, min(first + step, count)) for first in range(0, count, step))


def spans_of(*arrays: Array) -> Iterator[slice]:
    """Along their first axis. Pages of mapped files that have been read do not stay with the process."""
    for span in spans(len(arrays[0]), math.prod(arrays[0].shape[1:])):
        try:
            yield span
        finally:
            for array in arrays:
                release_pages(array)


def chunks_of(array: Array) -> Iterator[Array]:
    return (array[span] for span in spans_of(array))


def take(array: Array, positions: Array) -> Array:
    """The elements at these positions, which rise."""
    borders = ((span.start, span.stop) for span in spans_of(array))
    return np.concatenate([array[positions[slice(*np.searchsorted(positions, pair))]] for pair in borders])


def release_pages(array: Array) -> None:
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    # A private mapping would lose what has been written to it.
    if isinstance(owner, mmap.mmap) and len(owner) >= _LEAST_RELEASED and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)


def write_npy(file: BinaryIO, values: Array) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(values.dtype), "fortran_order": False, "shape": values.shape}
    np.lib.format.write_array_header_2_0(file, header)
    for chunk in chunks_of(values):
        file.write(np.ascontiguousarray(chunk).view(np.uint8).data)
