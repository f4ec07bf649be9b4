"""What a host pays around a pass: converting buffers from and to their declared types, and moving them."""

import statistics
import time
from collections.abc import Callable, Hashable

import numpy as np

from ..measurement import Transfer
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
    layout = buffers.layouts[name]
    same = layout == buffers.plan.inputs[name].layout
    convert = 0 if same else _seconds(lambda: layout.pack_into(raw, buffers.inputs[name]))
    return convert, _seconds(lambda: buffers.write(name, raw))


def _download(buffers: Buffers, name: str) -> tuple[float, float]:
    layout, declared = buffers.layouts[name], buffers.plan.inputs[name].layout
    raw, wide = (np.full(buffers.plan.count(name) * one.size, 0, np.uint8) for one in (layout, declared))
    download = _seconds(lambda: buffers.read_into(name, raw))
    return 0 if layout == declared else _seconds(lambda: declared.pack_into(wide, layout.unpack(raw))), download


def _seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _LONG_ENOUGH:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median_low(times)
