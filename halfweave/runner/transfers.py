"""What a host pays around a pass: converting buffers from and to their declared types, and moving them."""

import statistics
import time
from collections.abc import Callable, Hashable

import numpy as np

from halfweave.core.layouts import Layout
from halfweave.measure.conversion_time import stand_in
from halfweave.results.measurement import Transfer

from .execution import Executable
from .memory import Buffers

_REPEATS, _LONG_ENOUGH = 3, 0.005


class Transfers:
    """A buffer takes as long in every variant that gives it the same layout, so that is timed once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[float, float]] = {}

    def of(self, executable: Executable) -> Transfer:
        """Buffers that start as zeros are not uploaded, and only outputs are downloaded."""
        buffers = executable.buffers
        buffers.restore()
        going = [self._once(_upload, buffers, name) for name in buffers.layouts if buffers.inputs[name]]
        coming = [self._once(_download, buffers, name) for name in executable.output_memories.values()]
        return Transfer(
            convert=sum(convert for convert, _ in going + coming),
            upload=sum(move for _, move in going),
            download=sum(move for _, move in coming),
        )

    def _once(
        self, timed: Callable[[Buffers, str], tuple[float, float]], buffers: Buffers, name: str
    ) -> tuple[float, float]:
        key = (timed, name, buffers.forms[name])
        if key not in self._known:
            self._known[key] = timed(buffers, name)
        return self._known[key]


def _upload(buffers: Buffers, name: str) -> tuple[float, float]:
    raw = np.empty(buffers.size(name), np.uint8)
    buffers.read_into(name, raw)
    convert = _conversion(buffers.plan.inputs[name].layout, buffers.layouts[name], buffers.plan.count(name))
    return convert, _seconds(lambda: buffers.write(name, raw))


def _download(buffers: Buffers, name: str) -> tuple[float, float]:
    raw = np.full(buffers.size(name), 0, np.uint8)
    download = _seconds(lambda: buffers.read_into(name, raw))
    return _conversion(buffers.layouts[name], buffers.plan.inputs[name].layout, buffers.plan.count(name)), download


def _conversion(source: Layout, target: Layout, count: int) -> float:
    return 0 if source == target else _seconds(stand_in(source, target, count))


def _seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _LONG_ENOUGH:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median_low(times)
