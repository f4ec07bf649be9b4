"""Read the trace that the preloaded library has written. preload/trace.c and recording.c are the other side."""

import sys
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.disk import no_temporary_room
from halfweave.core.errors import HalfweaveError, InputError, RunError

from .server import MOST_BYTES, Preloaded, ProgramKernel
from .words import WORD_BYTES

ZEROS, NO_DATA = 2**64 - 1, 2**64 - 2  # in place of a position in the file of data
CAPTURE_LESS = "capture a stretch with --launches, or some kernels with --kernel"


class NewMemory(NamedTuple):
    id: int
    size: int
    is_host_memory: int
    axes: int  # of an image, and 0 for a buffer
    channel_order: int
    channel_type: int
    width: int
    height: int
    depth: int


class Release(NamedTuple):
    id: int


class Write(NamedTuple):
    id: int
    start: int
    size: int
    position: int
    before: int  # the position of what the host was shown there, if it may have changed only a part of that


class Read(NamedTuple):
    id: int
    start: int
    size: int
    position: int
    thread: int


class Copy(NamedTuple):
    source: int
    source_start: int
    target: int
    target_start: int
    size: int


class Fill(NamedTuple):
    id: int
    start: int
    size: int
    position: int
    pattern_size: int


class Kind(IntEnum):
    UNSET = 0
    VALUE = 1
    LOCAL = 2  # or a null pointer
    MEMORY = 3
    SAMPLER = 4
    SHARED_POINTER = 5


class Argument(NamedTuple):
    kind: int
    size: int
    value: bytes = b""
    id: int = 0
    start: int = 0


class Launch(NamedTuple):
    number: int
    kernel: ProgramKernel
    offset: Sequence[int]
    global_: Sequence[int]
    local: Sequence[int]  # zeros if the driver picks it
    arguments: list[Argument]


Call = NewMemory | Release | Write | Read | Copy | Fill | Launch

_PLAIN = {1: NewMemory, 2: Release, 3: Write, 4: Read, 5: Copy, 6: Fill}
_LAUNCH, _PROBLEM = 7, 8
_OVER_LIMIT, _DISK_FULL, _USER_EVENT = range(3)


class Trace:
    """The calls of one process."""

    def __init__(self, file: Path, kernels: Sequence[ProgramKernel], place: str) -> None:
        self.data_file = file.with_suffix(".data")
        self._file = file
        self._kernels = kernels
        self._place = place

    @classmethod
    def of(cls, run: Preloaded, place: str) -> "Trace | None":
        """That of the process which launched kernels, if any did."""
        traces = [cls(file, run.kernels, place) for file in sorted(run.folder.glob("*.records"))]
        launching = [trace for trace in traces if any(isinstance(call, Launch) for call in trace.calls())]
        if len(launching) > 1:
            raise InputError(f"{len(launching)} of its processes launch kernels; give the command of one", place)
        return launching[0] if launching else None

    def calls(self) -> Iterator[Call]:
        words = np.fromfile(self._file, np.uint64)
        at = 0
        while at + 1 < len(words) and words[at]:
            kind, count = words[at : at + 2].tolist()
            content = words[at + 2 : at + 2 + count].tolist()
            at += 2 + count
            if kind == _PROBLEM:
                raise self._problem(content[0])
            yield self._launch(content) if kind == _LAUNCH else _PLAIN[kind](*content)

    def data(self, position: int, size: int) -> Array:
        """The bytes, which must not be changed."""
        return np.zeros(size, np.uint8) if position == ZEROS else self._data[position : position + size]

    @cached_property
    def _data(self) -> Array:
        return np.asarray(np.memmap(self.data_file, np.uint8, "r"))

    def _launch(self, words: list[int]) -> Launch:
        number, kernel, dimensions = words[:3]
        at = 3 + 3 * dimensions
        sizes, arguments = words[3:at], []
        while at < len(words):
            kind, size = words[at : at + 2]
            at += 2
            if kind == Kind.MEMORY:
                arguments.append(Argument(kind, size, b"", *words[at : at + 2]))
                at += 2
            elif kind in (Kind.VALUE, Kind.SAMPLER):
                end = at + (size + WORD_BYTES - 1) // WORD_BYTES
                value = b"".join(word.to_bytes(WORD_BYTES, sys.byteorder) for word in words[at:end])
                arguments.append(Argument(kind, size, value[:size]))
                at = end
            else:
                arguments.append(Argument(kind, size))
        return Launch(number, self._kernels[kernel - 1], sizes[0::3], sizes[1::3], sizes[2::3], arguments)

    def _problem(self, code: int) -> HalfweaveError:
        if code == _OVER_LIMIT:
            return InputError(f"its data is over the limit of {MOST_BYTES >> 30} GiB; {CAPTURE_LESS}", self._place)
        if code == _DISK_FULL:
            return no_temporary_room(self._file.parent)
        if code == _USER_EVENT:
            cause = "its commands wait for a user event that it sets later, so their data cannot be recorded"
            return InputError(cause, self._place)
        return RunError("the driver does not let one of its buffers be read", self._place)
