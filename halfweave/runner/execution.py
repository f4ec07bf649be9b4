"""One variant, built for the device, and its passes through the steps."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.campaign.images import Sampler
from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Action, Call, Copy, Element
from halfweave.core.arrays import Array
from halfweave.core.formats import FORMATS, round_to
from halfweave.core.layouts import Data, Parameter, as_array
from halfweave.transforms.checksums.guards import Guard, InjectedFaults
from halfweave.transforms.vectors.transformation import merged_size
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .channel import Channel
from .memory import Buffers, Memory
from .programs import seconds_of
from .protection import Protector, Unmended

ENOUGH_SECONDS = 0.2
_QUEUE_DEPTH = 512
# Any other error may come from an earlier kernel that has broken the context, as NVIDIA's do.
_REFUSALS = {
    getattr(cl.status_code, f"INVALID_{name}")
    for name in """ARG_INDEX ARG_SIZE ARG_VALUE KERNEL_ARGS MEM_OBJECT SAMPLER VALUE IMAGE_SIZE
    WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_WORK_SIZE""".split()
}
_SLOWEST_COPY = 2e8  # bytes a second; restoring the buffers does not count against `timeout`
_PASS_NUMBERS = itertools.count(1)  # of the whole process, as a driver may keep a compiled kernel for as long


class LaunchFailed(Exception):
    def __init__(self, cause: str, place: str | None, *, refused: bool = False) -> None:
        super().__init__(cause)
        self.place = place
        self.refused = refused  # nothing is spoilt: the driver turned the launch down, or its checksums did


class Enough(Exception):
    """Ends an instrumented pass, once the launches so far can stand for the rest."""


class Executable:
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
        """An instrumented text is built in the woven one's place, and has its layouts."""
        self.label = label
        self.channel = channel
        self._plan = plan
        self._device = memory.device
        self.parameters = woven.kernels
        self._widths = woven.widths
        channel.working(f"building {label}")
        self._kernels = builds.kernels(instrumented or woven, plan.kernels)
        try:
            variables = builds.variables(instrumented or woven, plan.kernels, memory.device.queue)
        except cl.Error as error:
            raise LaunchFailed(f"its program-scope variables cannot be saved: {error}", None) from None
        self._restoring_themselves = builds.restoring_themselves(instrumented or woven)
        self._restored: set[Hashable] = set()  # the shapes of those kernels' launches, in this pass
        self._pass_number = 0
        self.buffers = Buffers(memory, plan, woven.buffer_layouts(plan), variables)
        try:
            self.protector = (
                Protector(woven, builds, memory, self.buffers)
                if any([woven.for_runner(Guard), woven.for_runner(InjectedFaults)])
                else None
            )
        except cl.Error as error:
            raise LaunchFailed(f"its checksums do not run: {error}", None, refused=error.code in _REFUSALS) from None
        self._packed: dict[Hashable, Any] = {}
        self._compiled: set[Hashable] = set()
        self._events: list[Any] = []
        self._seconds = self._deadline = self._started = 0.0
        self.pass_seconds = 0.0  # on the host's clock, the last time, without what is done only once
        self.launches: Counter[str] = Counter()  # of each kernel, in the last pass
        self.items: Counter[str] = Counter()  # before any are merged
        self._memory_of: Mapping[str, str] = {}

    @property
    def buffer_bytes(self) -> int:
        return sum(map(self.buffers.size, self.buffers.layouts))

    def run(self) -> float:
        """One pass from the inputs. Gives the sum of the kernels' device times."""
        try:
            self._restore()
            self._seconds, self.launches, self.items = 0, Counter(), Counter()
            if self.protector:
                self.protector.begin_pass()
            actions, self._memory_of = self._plan.walk(self._read_for_host)
            for action in actions:
                self._act(action)
            self._drain()
        except cl.Error as error:
            raise LaunchFailed(f"the device failed: {error}", None) from None
        except Unmended as error:
            raise LaunchFailed(str(error), None, refused=True) from None
        self.pass_seconds = time.monotonic() - self._started
        if self._plan.unrolled is None:
            self._packed.clear()
        # Event clocks are too coarse for some tiny kernels, and a ratio needs more than zero.
        return max(self._seconds, 1e-9)

    def checked_outputs(self) -> dict[str, Data]:
        """Of a new pass."""
        self.run()
        self.channel.working(f"checking {self.label}")
        if name := self.buffers.overrun():
            raise LaunchFailed(f"it writes past the end of the buffer '{name}'", self._plan.inputs[name].place)
        return {name: self.buffers.read(memory) for name, memory in self.output_memories.items()}

    @property
    def output_memories(self) -> dict[str, str]:
        """The memory that each output's name meant at the end of the last pass."""
        return {name: self._memory_of[name] for name in self._plan.outputs}

    def _restore(self) -> None:
        """The parent wakes for each message. Sent before the copying, that is not while a kernel is timed."""
        if not self.buffers.ready:
            self.channel.working(f"preparing the buffers of {self.label}")
            self.buffers.restore()
        self._started = time.monotonic()
        self._start_clock(self._plan.campaign.search.timeout + self.buffer_bytes / _SLOWEST_COPY)
        self._pass_number, self._restored = next(_PASS_NUMBERS), set()
        self.buffers.restore()

    def _act(self, action: Action) -> None:
        if isinstance(action, Call):
            self._launch(action)
        elif isinstance(action, Copy):
            self.buffers.copy(action.source, action.target)
        else:
            self.buffers.fill(action.buffer, action.element.data)

    def _read_for_host(self, memory: str) -> Array:
        data = self.buffers.read(memory)
        # Narrow integers would wrap around in an expression.
        wide = {
            path: values.astype(np.int64) if values.dtype.kind in "iu" and values.dtype != np.uint64 else values
            for path, values in data.items()
        }
        return as_array(wide, self._plan.shapes[memory])

    def _start_clock(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.channel.running(f"a pass of {self.label}", seconds, self._plan.campaign.search.timeout)

    def _drain(self) -> None:
        self._device.queue.finish()
        self._seconds += sum(map(seconds_of, self._events))
        self._events.clear()

    def _launch(self, call: Call) -> None:
        self.launches[call.kernel] += 1
        self.items[call.kernel] += math.prod(call.global_)
        shape = (call.kernel, call.local or call.global_, max(call.global_) >> 16 > 0)
        is_new = self._device.compiles_at_launch and shape not in self._compiled
        enqueue = partial(self._first_enqueue if is_new else self._enqueue, call)
        is_covered = self.protector and self.protector.covers(call.kernel)
        events = self.protector.launch(call, enqueue) if self.protector and is_covered else [enqueue()]
        self._events += events
        self._compiled.add(shape)
        if len(self._events) >= _QUEUE_DEPTH:
            self._drain()

    def _first_enqueue(self, call: Call) -> Any:
        # PoCL compiles for each shape of launch when it first meets it. That is not the kernel's time.
        self._drain()
        paused = time.monotonic()
        # Not "building": a kernel can crash before its start is seen.
        self.channel.working(f"a first launch of {self.label}")
        event = self._enqueue(call)
        self._device.queue.flush()
        while event.command_execution_status > cl.command_execution_status.RUNNING:
            time.sleep(0.0005)
        self._started += time.monotonic() - paused
        self._start_clock(self._deadline - paused)
        return event

    def _enqueue(self, call: Call) -> Any:
        kernel = self._kernels[call.kernel]
        try:
            arguments, size = self._arguments(call), call.global_
            if width := self._widths.get(call.kernel):
                arguments.append(np.uint64(size[0]))
                size = (merged_size(size[0], width, call.local[0] if call.local else 1), *size[1:])
            for position, value in enumerate(arguments):
                kernel.set_arg(position, value)
            if call.kernel in self._restoring_themselves:
                if (shape := (call.kernel, size, call.local)) not in self._restored:
                    self._restored.add(shape)
                    kernel.set_arg(len(arguments), np.uint64(self._pass_number))
                    cl.enqueue_nd_range_kernel(self._device.queue, kernel, size, call.local)
                kernel.set_arg(len(arguments), np.uint64(0))
            return cl.enqueue_nd_range_kernel(self._device.queue, kernel, size, call.local)
        except cl.Error as error:
            cause = f"the device refuses to launch '{call.kernel}': {error}"
            if "WORK_" in str(error):
                most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device.device)
                cause += f"; `local` has to be the size that the kernel requires, if any, and at most {most} work-items"
            raise LaunchFailed(cause, call.place, refused=error.code in _REFUSALS) from None

    def _arguments(self, call: Call) -> list[Any]:
        return list(map(self._argument, call.arguments, self.parameters[call.kernel]))

    def _argument(self, argument: str | int | Sampler | Element, parameter: Parameter) -> Any:
        if isinstance(argument, str):
            return self.buffers.working[argument]
        key = (argument, parameter.declaration)
        if key not in self._packed:
            self._packed[key] = self._pack(argument, parameter)
        return self._packed[key]

    def _pack(self, argument: int | Sampler | Element, parameter: Parameter) -> Any:
        if isinstance(argument, int):
            size, most = argument * parameter.layout.size, self._device.device.local_mem_size
            if size > most:
                cause = f"'{parameter.name}' needs {size:,} bytes of __local memory, and the device has {most:,}"
                raise LaunchFailed(cause, None, refused=True)
            return cl.LocalMemory(size)
        if isinstance(argument, Sampler):
            addressing = getattr(cl.addressing_mode, argument.addressing.upper())
            return cl.Sampler(
                self._device.context,
                argument.normalized,
                addressing,
                getattr(cl.filter_mode, argument.filter.upper()),
            )
        data = argument.data
        if parameter.narrowed_to in FORMATS:
            # A double that passes through float on its way to half would be rounded twice.
            data = {path: round_to(values, parameter.narrowed_to) for path, values in data.items()}
        return parameter.layout.pack(data, 1).tobytes()
