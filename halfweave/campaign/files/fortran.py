"""Fortran's sequential unformatted files, where each `write` is a record with its length before and after it."""

import struct
from dataclasses import dataclass

import numpy as np

from halfweave.core.arrays import Array

_MARKER = 4  # bytes


@dataclass(frozen=True)
class Records:
    """The records of a file, without their markers."""

    byte_order: str
    lengths: Array  # in bytes
    # Equal records are the rows of one array. Otherwise each has its parts: over 2 GiB, a record is split.
    contents: Array | list[list[Array]]

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def are_equal(self) -> bool:
        return self.longest == int(self.lengths.min())

    def payload(self, record: int | None = None) -> Array:
        """The bytes of one record, or of all."""
        chosen = self.contents if record is None else self.contents[record : record + 1]
        if isinstance(chosen, np.ndarray):
            return np.ascontiguousarray(chosen).reshape(-1)
        return np.concatenate([part for parts in chosen for part in parts])


def fortran_records(content: Array) -> Records | None:
    """The file's records, or None unless the markers lead from the file's first byte to its last."""
    if content.size <= 2 * _MARKER:
        return None
    for byte_order in "<>":
        if records := _equal_records(content, byte_order) or _any_records(content, byte_order):
            return records
    return None


def _equal_records(content: Array, byte_order: str) -> Records | None:
    """Find records of one length without a loop, since a file can have millions, one for each number."""
    (length,) = struct.unpack_from(f"{byte_order}i", content.data)
    if length <= 0 or content.size % (length + 2 * _MARKER):
        return None
    rows = content.reshape(-1, length + 2 * _MARKER)
    if (rows[:, :_MARKER] != content[:_MARKER]).any() or (rows[:, -_MARKER:] != content[:_MARKER]).any():
        return None
    return Records(byte_order, np.full(len(rows), length), rows[:, _MARKER:-_MARKER])


def _any_records(content: Array, byte_order: str) -> Records | None:
    marker = struct.Struct(f"{byte_order}i")
    plain = np.asarray(content)  # a memory map is slow to slice
    records: list[list[Array]] = []
    position, is_continued = 0, False
    while position < content.size:
        if position + 2 * _MARKER > content.size:
            return None
        # A negative length says that the record goes on in the next part.
        (length,) = marker.unpack_from(plain.data, position)
        start, end = position + _MARKER, position + _MARKER + abs(length)
        if end + _MARKER > content.size or abs(marker.unpack_from(plain.data, end)[0]) != abs(length):
            return None
        # Zeros would pass for empty records.
        if length == 0 and not (records and records[-1][0].size):
            return None
        if not is_continued:
            records.append([])
        records[-1].append(plain[start:end])
        position = end + _MARKER
        is_continued = length < 0
    if is_continued:
        return None
    return Records(byte_order, np.array([sum(part.size for part in parts) for parts in records]), records)
