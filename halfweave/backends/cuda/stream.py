"""A GPU's primary context, and the one stream on which all of its work runs in order."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cuda.bindings import driver as cu

from halfweave.backends.errors import DeviceError

from .driver import Answer, call

Free = Callable[[Any], Answer]


class Stream:
    """Both last as long as the process, which is the only thing that gets rid of a context after a sticky error."""

    def __init__(self, device: Any) -> None:
        self._context = call(cu.cuDevicePrimaryCtxRetain, device)
        self.make_current()
        self.handle: Any = call(cu.cuStreamCreate, cu.CUstream_flags.CU_STREAM_NON_BLOCKING.value)
        self._is_held = False
        self._to_free: list[tuple[Free, Any]] = []

    def make_current(self) -> None:
        """Each thread has its own current context, so every way into the driver starts with this."""
        call(cu.cuCtxSetCurrent, self._context)

    def enqueue(self, function: Callable[..., Answer], *arguments: object) -> None:
        """For the driver's functions that take a stream last."""
        self.make_current()
        call(function, *arguments, self.handle)

    def finish(self) -> None:
        self.enqueue(cu.cuStreamSynchronize)

    def free_with(self, owner: object, free: Free, resource: Any) -> None:
        """Have a resource freed when its owner loses its last reference."""
        weakref.finalize(owner, self._free, free, resource).atexit = False

    def begin_hold(self) -> None:
        """Nothing may wait for a stream that is held, and the garbage collector can run at any time."""
        self._is_held = True

    def end_hold(self) -> None:
        self._is_held = False
        while self._to_free:
            self._free(*self._to_free.pop())

    def _free(self, free: Free, resource: Any) -> None:
        if self._is_held:
            self._to_free.append((free, resource))
            return
        # It may have come between two calls to another GPU.
        with suppress(DeviceError):  # such an error is sticky, so the next call reports it
            call(cu.cuCtxPushCurrent, self._context)
            try:
                call(cu.cuCtxSynchronize)  # work that is still queued may use it
                call(free, resource)
            finally:
                call(cu.cuCtxPopCurrent)
