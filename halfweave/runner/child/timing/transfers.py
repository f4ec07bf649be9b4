"""Time what a host pays around a pass: converting buffers from and to their declared types, and moving them."""

import math
import statistics
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from halfweave.core.layouts import Layout
from halfweave.measure.conversion_time import stand_in
from halfweave.results.measurement import Transfer
from halfweave.runner.child.execution.buffers import Buffers
from halfweave.runner.child.execution.executable import Executable

_REPEATS, _ENOUGH_SECONDS = 3, 0.005
_MOST_TIMED_BYTES = 2**26  # of a large campaign's buffer. The rest is taken to go at the same rate.


class _Seconds(NamedTuple):
    convert: float
    move: float


class Transfers:
    """A buffer takes as long in every variant that gives it the same layout, so that is timed once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, _Seconds] = {}

    def of(self, executable: Executable) -> Transfer:
        """Buffers that start as zeros are not uploaded, and only outputs are downloaded."""
        buffers = executable.buffers
        buffers.restore()
        uploads = [self._time_once(_upload, buffers, name) for name in buffers.layouts if buffers.inputs[name]]
        downloads = [self._time_once(_download, buffers, name) for name in executable.output_memories.values()]
        return Transfer(
            convert=sum(seconds.convert for seconds in uploads + downloads),
            upload=sum(seconds.move for seconds in uploads),
            download=sum(seconds.move for seconds in downloads),
        )

    def _time_once(self, transfer: Callable[[Buffers, str, int], _Seconds], buffers: Buffers, name: str) -> _Seconds:
        key = (transfer, name, buffers.forms[name])
        if key not in self._known:
            timed = count = buffers.plan.count(name)
            if buffers.is_large and not buffers.plan.inputs[name].image:
                timed = min(count, math.ceil(_MOST_TIMED_BYTES / buffers.layouts[name].size))
            self._known[key] = _Seconds(*(seconds * count / timed for seconds in transfer(buffers, name, timed)))
        return self._known[key]


def _upload(buffers: Buffers, name: str, count: int) -> _Seconds:
    raw = np.empty(count * buffers.layouts[name].size, np.uint8)
    buffers.read_into(name, raw)
    convert = _conversion_seconds(buffers.plan.inputs[name].layout, buffers.layouts[name], count)
    return _Seconds(convert, _seconds_of(lambda: buffers.write(name, raw)))


def _download(buffers: Buffers, name: str, count: int) -> _Seconds:
    # `np.zeros` would leave its pages to fault in during the timing.
    raw = np.full(count * buffers.layouts[name].size, 0, np.uint8)
    move = _seconds_of(lambda: buffers.read_into(name, raw))
    convert = _conversion_seconds(buffers.layouts[name], buffers.plan.inputs[name].layout, count)
    return _Seconds(convert, move)


def _conversion_seconds(source: Layout, target: Layout, count: int) -> float:
    return 0 if source == target else _seconds_of(stand_in(source, target, count))


def _seconds_of(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _ENOUGH_SECONDS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median_low(times)
