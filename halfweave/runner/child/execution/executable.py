"""One variant, built for the device, and its passes through the campaign's steps."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np

from halfweave.backends.context import Argument, Event, Kernel, Size
from halfweave.backends.errors import DeviceError, LaunchFailed
from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Action, Call, Copy
from halfweave.core.arrays import Array
from halfweave.core.layouts import Data, as_array
from halfweave.runner.child.channel import Channel
from halfweave.transforms.vectors.transformation import merged_size
from halfweave.transforms.woven_variant import WovenVariant

from .arguments import ArgumentPacker
from .builds import Builds
from .errors import PassFailed, UncorrectableFault
from .memory import Buffers, Memory
from .protection import Protector, needs_protector

SAMPLE_SECONDS = 0.2  # of an instrumented pass, after which its launches so far can stand for the rest
_QUEUE_DEPTH = 512  # launches
_SLOWEST_COPY = 2e8  # bytes a second; restoring the buffers does not count against `timeout`
_PASS_NUMBERS = itertools.count(1)  # of the whole process, as a driver may keep a compiled kernel for as long


class StopPass(Exception):
    """Ends an instrumented pass that has shown enough."""


class Executable:
    """Profilers and the bounds check derive from it, and extend `_act`, `_launch` or `_arguments`.

    A pass may have 20,000 launches of 2 µs, so every call on the way from `_act` to the driver counts.
    """

    def __init__(
        self,
        label: str,
        woven: WovenVariant,
        plan: Plan,
        builds: Builds,
        memory: Memory,
        channel: Channel,
        instrumented: WovenVariant | None = None,
    ) -> None:
        """`label` names it in messages. An instrumented text is built in the woven one's place, and has its layouts."""
        self.label = label
        self.channel = channel
        self.signatures = woven.kernels
        self._plan = plan
        self._context = memory.context
        self._widths = woven.widths

        channel.building(f"building {label}")
        built = instrumented or woven
        self._kernels = builds.kernels(built, plan.kernels)
        try:
            variables = builds.variables(built, plan.kernels)
        except DeviceError as error:
            raise PassFailed(f"its program-scope variables cannot be saved: {error}") from None
        self._kernels_with_reset_argument = builds.kernels_with_reset_argument(built)
        self.buffers = Buffers(memory, plan, woven.buffer_layouts(plan), variables)
        self._packer = ArgumentPacker(self._context, memory.working)
        try:
            self.protector = Protector(woven, builds, memory, self.buffers) if needs_protector(woven) else None
        except DeviceError as error:
            raise PassFailed.because(error, f"its checksums do not run: {error}") from None
        self._compiled_shapes: set[Hashable] = set()

        # The pass under way, or the last one.
        self.pass_seconds = 0.0  # on the host's clock, without what is done only once
        self.launches: Counter[str] = Counter()  # by kernel
        self.work_items: Counter[str] = Counter()  # by kernel, before any are merged
        self._pass_number = 0
        self._restored_shapes: set[Hashable] = set()  # of the kernels that restore their own variables
        self._pending_events: list[Event] = []
        self._device_seconds = self._deadline = self._started = 0.0
        self._memory_of: Mapping[str, str] = {}

    @property
    def buffer_bytes(self) -> int:
        return sum(map(self.buffers.size, self.buffers.layouts))

    def run(self) -> float:
        """Make one pass from the inputs, and give the sum of the kernels' device times."""
        try:
            self._begin_pass()
            actions, self._memory_of = self._plan.walk(self._read_for_host)
            for action in actions:
                self._act(action)
            self._drain()
        except DeviceError as error:
            raise PassFailed(f"the device failed: {error}") from None
        except UncorrectableFault as error:
            raise PassFailed(str(error), refused=True) from None
        self.pass_seconds = time.monotonic() - self._started
        if self._plan.unrolled is None:  # so each pass has new values
            self._packer.forget()
        # Event clocks are too coarse for some tiny kernels, and a ratio needs more than zero.
        return max(self._device_seconds, 1e-9)

    def run_once(self) -> None:
        """Make a pass, unless it has made one."""
        if not self.launches:
            self.run()

    def checked_outputs(self) -> dict[str, Data]:
        """Make a pass, check that it wrote behind no buffer, and read its outputs."""
        self.run()
        self.channel.working(f"checking {self.label}")
        if name := self.buffers.overrun():
            raise PassFailed(f"it writes past the end of the buffer '{name}'", self._plan.inputs[name].place)
        return {name: self.buffers.read(memory) for name, memory in self.output_memories.items()}

    @property
    def output_memories(self) -> dict[str, str]:
        """The memory that each output's name meant at the end of the last pass."""
        return {name: self._memory_of[name] for name in self._plan.outputs}

    def _begin_pass(self) -> None:
        if not self.buffers.ready:
            # The first restore also converts the inputs, which must not count against the timeout.
            self.channel.working(f"preparing the buffers of {self.label}")
            self.buffers.restore()
        self._started = time.monotonic()
        # The parent wakes for each message. Sent before the copying, that is not while a kernel is timed.
        self._start_clock(self._plan.campaign.search.timeout + self.buffer_bytes / _SLOWEST_COPY)
        self.buffers.restore()
        self._pass_number = next(_PASS_NUMBERS)
        self._restored_shapes = set()
        self._device_seconds = 0
        self.launches, self.work_items = Counter(), Counter()
        if self.protector:
            self.protector.begin_pass()

    def _start_clock(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.channel.running(f"a pass of {self.label}", seconds, self._plan.campaign.search.timeout)

    def _act(self, action: Action) -> None:
        if isinstance(action, Call):
            self._launch(action)
        elif isinstance(action, Copy):
            self.buffers.copy(action.source, action.target)
        else:
            self.buffers.fill(action.buffer, action.element.data)

    def _read_for_host(self, memory: str) -> Array:
        data = dict(self.buffers.read(memory))
        for path, values in data.items():
            # Narrow integers would wrap around in an expression.
            if values.dtype.kind in "iu" and values.dtype != np.uint64:
                data[path] = values.astype(np.int64)
        return as_array(data, self._plan.shapes[memory])

    def _drain(self) -> None:
        """Wait for the launches so far, and add up their times."""
        self._context.finish()
        self._device_seconds += self._context.seconds(self._pending_events)
        self._pending_events.clear()

    def _launch(self, call: Call) -> None:
        self.launches[call.kernel] += 1
        self.work_items[call.kernel] += math.prod(call.global_)
        enqueue, shape = self._enqueue, None
        if self._context.compiles_at_launch:
            # Such a driver compiles apart for grids that are large in any dimension.
            shape = (call.kernel, call.local or call.global_, max(call.global_) >= 2**16)
            if shape not in self._compiled_shapes:
                enqueue = self._enqueue_first_of_shape
        if self.protector and self.protector.covers(call.kernel):
            self._pending_events += self.protector.launch(call, partial(enqueue, call))
        else:
            event = enqueue(call)
            self._pending_events.append(event)
        self._compiled_shapes.add(shape)
        if len(self._pending_events) >= _QUEUE_DEPTH:
            self._drain()

    def _enqueue_first_of_shape(self, call: Call) -> Event:
        """The driver compiles for this launch now, which is not the kernel's time."""
        self._drain()
        paused = time.monotonic()
        # It is not announced as a build, since a kernel can crash before its start is seen.
        self.channel.working(f"a first launch of {self.label}")
        event = self._enqueue(call)
        self._context.wait_for_start(event)
        self._started += time.monotonic() - paused
        self._start_clock(self._deadline - paused)
        return event

    def _enqueue(self, call: Call) -> Event:
        kernel = self._kernels[call.kernel]
        try:
            arguments, size = self._arguments(call), call.global_
            if width := self._widths.get(call.kernel):
                arguments.append(np.uint64(size[0]))
                size = (merged_size(size[0], width, call.local[0] if call.local else 1), *size[1:])
            kernel.set_arguments(arguments)
            if call.kernel in self._kernels_with_reset_argument:
                self._restore_variables(kernel, call, size, len(arguments))
            return kernel.launch(size, call.local)
        except DeviceError as error:
            cause = f"the device refuses to launch '{call.kernel}': {error}"
            if isinstance(error, LaunchFailed) and error.largest_group is not None:
                cause += "; `local` has to be the size that the kernel requires, if any,"
                cause += f" and at most {error.largest_group} work-items"
            raise PassFailed.because(error, cause, call.place) from None

    def _restore_variables(self, kernel: Kernel, call: Call, size: Size, position: int) -> None:
        """With a pass's number as its last argument, the kernel only restores them. With 0 it does its work."""
        shape = (call.kernel, size, call.local)
        if shape not in self._restored_shapes:
            self._restored_shapes.add(shape)
            kernel.set_arguments([np.uint64(self._pass_number)], position)
            kernel.launch(size, call.local)
        kernel.set_arguments([np.uint64(0)], position)

    def _arguments(self, call: Call) -> list[Argument]:
        return list(map(self._packer.pack, call.arguments, self.signatures[call.kernel]))
