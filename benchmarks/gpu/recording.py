"""Record a device's timer, caches and energy counter, and print them as JSON."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from halfweave.backends.context import Event
from halfweave.measure.meters import SteppingCounter
from halfweave.runner.child.device import OpenDevice
from tests.support import open_device

_SOURCE = b"""
__kernel void stream(__global float4 *y, __global const float4 *x) { int i = get_global_id(0); y[i] += 0.5f * x[i]; }
__kernel void spin(__global float *y, int rounds) {
    float v = y[get_global_id(0)];
    for (int round = 0; round < rounds; round++) v = v * 0.999f + 0.5f;
    y[get_global_id(0)] = v;
}
"""
_BYTES, _SPINNING_ITEMS = 2**28, 2**15
_SAMPLES = 25
_PHASE_SECONDS = 0.8


class Recorder:
    def __init__(self, device: OpenDevice) -> None:
        self._device = device
        self._context = context = device.context
        program = context.compile(_SOURCE)
        self._stream_kernel, self._spin_kernel = program.kernel("stream"), program.kernel("spin")
        values = np.random.default_rng(0).random(_BYTES // 4, np.float32)
        self._inputs, self._x, self._y = (context.upload(values) for _ in range(3))

    def short_launches(self) -> dict[int, list[int]]:
        """Nanoseconds, by the rounds of a loop."""
        return {rounds: self._nanoseconds(partial(self._spin, rounds)) for rounds in (0, 1000, 10_000)}

    def caches(self) -> dict[int, dict[str, list[int]]]:
        """By the MiB of two buffers together, a streaming kernel's nanoseconds after they have been restored."""

        def restored_and_run(size: int, flush: bool) -> Event:
            for buffer in (self._x, self._y):
                self._context.copy(buffer, self._inputs, size)
            if flush:
                self._device.flush_caches()
            self._context.finish()
            return self._stream(size)

        return {
            2 * size >> 20: {
                name: self._nanoseconds(partial(restored_and_run, size, name == "flushed"))
                for name in ("restored", "flushed")
            }
            for size in (_BYTES >> shift for shift in range(7))
        }

    def counter(self) -> dict[str, Any] | None:
        """The counter's steps through loads that change, each with its start, its end and its number of launches."""
        meter = self._device.meter
        if not isinstance(meter, SteppingCounter):
            return None
        started = time.monotonic()
        loads = {"stream": partial(self._stream, _BYTES), "spin": partial(self._spin, 100_000)}
        phases = []

        def clock() -> float:
            return round(time.monotonic() - started, 4)

        with meter.steps(clock) as steps:
            for name in ("idle", "stream", "spin", "stream", "spin", "stream", "idle"):
                start, launches = clock(), 0
                while clock() < start + _PHASE_SECONDS:
                    if name in loads:
                        loads[name]()
                        self._context.finish()
                        launches += 1
                    else:
                        time.sleep(0.01)
                phases.append({"load": name, "start": start, "end": clock(), "launches": launches})
        return {"phases": phases, "steps": [(moment, round(joules - steps[0].joules, 3)) for moment, joules in steps]}

    def _stream(self, size: int) -> Event:
        self._stream_kernel.set_arguments([self._y, self._x])
        return self._stream_kernel.launch((size // 16,), (256,))

    def _spin(self, rounds: int) -> Event:
        self._spin_kernel.set_arguments([self._y, np.int32(rounds)])
        return self._spin_kernel.launch((_SPINNING_ITEMS,), (256,))

    def _nanoseconds(self, launch: Callable[[], Event]) -> list[int]:
        samples = []
        for _ in range(_SAMPLES):
            event = launch()
            self._context.finish()
            samples.append(round(1e9 * self._context.seconds([event])))
        return samples


def main(wish: str) -> None:
    device = open_device(wish)
    recorder = Recorder(device)
    recording = {
        "device": device.description.model,
        "timer_step": device.context.timer_step,
        "cache_bytes": None if device.is_cpu else device.context.cache_bytes(),
        "short_launches": recorder.short_launches(),
        "caches": recorder.caches(),
        "counter": recorder.counter(),
    }
    print(json.dumps(recording))


if __name__ == "__main__":
    main(sys.argv[1])
