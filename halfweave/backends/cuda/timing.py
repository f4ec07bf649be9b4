"""Time launches with events, as NVBench does.

On an idle stream the first event is stamped at once, and the kernel only arrives some microseconds later. So a small
kernel holds the stream until both events and the launch between them are queued.
"""

import ctypes
from collections.abc import Iterable
from typing import Any

from cuda.bindings import driver as cu

from .driver import call
from .modules import Module

TIMER_STEP = 1e-6  # cuda.h says about half of it, and NVIDIA's OpenCL this much for the same clock

EventPair = tuple[Any, Any]


class TimedLaunch:
    """Its events go back to the pool with its last reference, since making one takes longer than a launch."""

    __slots__ = ("_pool", "end", "start")

    def __init__(self, events: EventPair, pool: list[EventPair]) -> None:
        self.start, self.end = events
        self._pool = pool

    def __del__(self) -> None:
        self._pool.append((self.start, self.end))


class Launcher:
    def __init__(self, hold: Module) -> None:
        """The module is that of hold.cu."""
        self._module = hold
        self._stream = hold.stream
        self._hold = hold.function("hold")
        self._pool: list[EventPair] = []
        on_host = call(cu.cuMemHostAlloc, ctypes.sizeof(ctypes.c_uint64), cu.CU_MEMHOSTALLOC_DEVICEMAP)
        self._stream.free_with(self, cu.cuMemFreeHost, on_host)
        self._released = ctypes.c_uint64.from_address(on_host)
        self._released.value = 0
        self._on_device = ctypes.c_uint64(int(call(cu.cuMemHostGetDevicePointer, on_host, 0)))
        self._ticket = ctypes.c_uint64(0)
        self._hold_arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, (self._on_device, self._ticket)))

    def launch(self, function: Any, dimensions: tuple[int, ...], shared_bytes: int, arguments: int) -> TimedLaunch:
        """`dimensions` are the grid's three and the block's. `arguments` is the address of a pointer to each."""
        self._stream.make_current()
        stream = self._stream.handle
        timed = TimedLaunch(self._pool.pop() if self._pool else (_new_event(), _new_event()), self._pool)
        self._ticket.value += 1
        self._stream.begin_hold()
        try:
            call(cu.cuLaunchKernel, self._hold, 1, 1, 1, 1, 1, 1, 0, stream, ctypes.addressof(self._hold_arguments), 0)
            call(cu.cuEventRecord, timed.start, stream)
            call(cu.cuLaunchKernel, function, *dimensions, shared_bytes, stream, arguments, 0)
            call(cu.cuEventRecord, timed.end, stream)
        finally:
            self._released.value = self._ticket.value
            self._stream.end_hold()
        return timed

    def wait_for_start(self, launch: TimedLaunch) -> None:
        self._stream.make_current()
        call(cu.cuEventSynchronize, launch.start)

    def seconds(self, launches: Iterable[TimedLaunch]) -> float:
        self._stream.make_current()
        milliseconds: float = sum(call(cu.cuEventElapsedTime, launch.start, launch.end) for launch in launches)
        return milliseconds / 1e3


def _new_event() -> Any:
    return call(cu.cuEventCreate, cu.CUevent_flags.CU_EVENT_DEFAULT.value)
