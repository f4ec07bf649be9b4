"""Describe an argument's change of type as preload/convert.c takes it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from halfweave.core.errors import InputError
from halfweave.core.formats import width
from halfweave.core.formats.fitted import Encoding

from .interface import ArgumentEntry, FieldEntry, TypeEntry

_BYTES = "bytes"
# In the order of the library's `Format`.
_FORMATS = (_BYTES, "double", "float", "half", "bfloat16", "fixed16", "fixed8", "scaled_half", "e4m3", "e5m2")


class Run(NamedTuple):
    """Numbers of one format that follow each other in an element."""

    old_offset: int
    new_offset: int
    numbers: int
    old: str
    new: str
    encoding: Encoding | None = None  # of the new format

    @property
    def ends(self) -> tuple[int, int]:
        return self.old_offset + self.numbers * _size(self.old), self.new_offset + self.numbers * _size(self.new)


class Conversion(NamedTuple):
    old_size: int
    new_size: int
    rounded_to: str
    runs: tuple[Run, ...]

    @classmethod
    def of(cls, argument: ArgumentEntry) -> "Conversion":
        """An element of one format counts as single numbers, so a buffer can serve a `float *` and a `float4 *`."""
        old, new, rounded_to = argument.old, argument.new, argument.rounded_to or _BYTES
        assert old is not None and new is not None
        if old.format and new.format:
            return cls._of_numbers(old.format, new.format, new.encoding, rounded_to)
        runs = _merged(_runs_of(old, new))
        if len(runs) == 1 and runs[0][:2] == (0, 0) and runs[0].ends == (old.size, new.size):
            return cls._of_numbers(runs[0].old, runs[0].new, runs[0].encoding, rounded_to)
        return cls(old.size, new.size, rounded_to, tuple(runs))

    @classmethod
    def _of_numbers(cls, old: str, new: str, encoding: Encoding | None, rounded_to: str) -> "Conversion":
        return cls(_size(old), _size(new), rounded_to, (Run(0, 0, 1, old, new, encoding),))

    def words(self, id_: int) -> list[int]:
        words = [len(self.runs), id_, self.old_size, self.new_size, _code(self.rounded_to)]
        for run in self.runs:
            words += [run.old_offset, run.new_offset, run.numbers, _code(run.old), _code(run.new)]
            encoding = run.encoding or Encoding(scale=1)
            words += np.array([encoding.scale, encoding.offset]).view(np.uint64).tolist()
        return words


def _size(format_: str) -> int:
    return 1 if format_ == _BYTES else width(format_)


def _code(format_: str) -> int:
    if format_ not in _FORMATS:
        raise InputError(f"a program's buffers cannot be converted to or from {format_}")
    return _FORMATS.index(format_)


def _offsets_of(field: FieldEntry) -> Iterator[int]:
    return (field.offset + int(np.dot(index, field.strides)) for index in np.ndindex(field.shape))


def _runs_of(old: TypeEntry, new: TypeEntry) -> Iterator[Run]:
    for before, after in zip(old.fields, new.fields, strict=True):
        for offsets in zip(_offsets_of(before), _offsets_of(after), strict=True):
            if before.format == after.format:
                yield Run(*offsets, width(before.format), _BYTES, _BYTES)
            else:
                yield Run(*offsets, 1, before.format, after.format, after.encoding)


def _merged(runs: Iterator[Run]) -> list[Run]:
    merged: list[Run] = []
    for run in sorted(runs, key=lambda run: run[:2]):
        if merged and merged[-1].ends == run[:2] and merged[-1][3:] == run[3:]:
            merged[-1] = merged[-1]._replace(numbers=merged[-1].numbers + run.numbers)
        else:
            merged.append(run)
    return merged
