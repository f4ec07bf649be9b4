"""One variant, built for the device, and its passes through the campaign's steps."""

import copy
import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Self

import numpy as np

from halfweave.backends.context import Argument, Event, Kernel, Size
from halfweave.backends.errors import DeviceError, LaunchFailed
from halfweave.campaign.expressions import Scope
from halfweave.campaign.parts import Part
from halfweave.campaign.plan import Plan
from halfweave.campaign.python_steps import Returned
from halfweave.campaign.steps import Python
from halfweave.campaign.walk import Action, Call, Copy, Write
from halfweave.core.arrays import Array
from halfweave.core.layouts import Data, as_array
from halfweave.runner.child.channel import Channel
from halfweave.transforms.vectors.transformation import merged_size
from halfweave.transforms.woven_variant import WovenVariant

from .arguments import ArgumentPacker
from .buffers import Buffers, Saved
from .builds import Builds
from .errors import PassFailed, UncorrectableFault
from .memory import Memory
from .pass_record import Done, PassRecord, Read
from .protection import Protector, needs_protector
from .python_steps import call_in_parent

SAMPLE_SECONDS = 0.2  # of an instrumented pass, after which its launches so far can stand for the rest
_QUEUE_DEPTH = 512  # launches
_SIGN_OF_LIFE = 0.5  # seconds between looks at a pass whose length is not known yet
_SLOWEST_COPY = 2e8  # bytes a second; restoring the buffers does not count against `timeout`
_PASS_NUMBERS = itertools.count(1)  # of the whole process, as a driver may keep a compiled kernel for as long


class StopPass(Exception):
    """Ends an instrumented pass that has shown enough."""


class TooSlow(Exception):
    """A pass that the host steers has gone on for longer than it was to."""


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
        self.memory = memory
        self._widths = woven.widths
        self._kernel_at = {launch.place: launch.kernel for launch in plan.launches}
        self.is_open_ended = False  # so the timeout only ends a pass whose launches have stopped ending
        # A pass that the host steers ends once it has had both these seconds on the device and these launches.
        self.give_up_after: tuple[float, float] | None = None
        self.warm_up: Mapping[str, int] = {}  # by place, how many of the first launches in a pass are not timed

        channel.building(f"building {label}")
        built = instrumented or woven
        self._kernels = builds.kernels(built, plan.kernels)
        try:
            variables = builds.variables(built, plan.kernels)
        except DeviceError as error:
            raise PassFailed(f"its program-scope variables cannot be saved: {error}") from None
        self._kernels_with_reset_argument = builds.kernels_with_reset_argument(built)
        self.buffers = Buffers(memory, plan, woven.buffer_layouts(plan), variables)
        nulls = {name for name, buffer in plan.campaign.buffers.items() if buffer.null}
        self._packer = ArgumentPacker(self._context, memory.working, nulls, self.buffers.size)
        try:
            self.protector = Protector(woven, builds, memory, self.buffers) if needs_protector(woven) else None
        except DeviceError as error:
            raise PassFailed.because(error, f"its checksums do not run: {error}") from None
        self._compiled_shapes: set[Hashable] = set()

        # The pass under way, or the last one.
        self.record = PassRecord(self._kernel_at)
        self._pass_number = 0
        self._restored_shapes: set[Hashable] = set()  # of the kernels that restore their own variables
        self._pending_events: defaultdict[str, list[Event]] = defaultdict(list)  # by place
        self._pending = 0
        self._planned: list[Action] = []
        self._queue_depth = _QUEUE_DEPTH
        self._deadline = self._started = self._last_drain = 0.0

    def on(self, part: Part | None) -> Self:
        """The same kernels in the same memory, whose passes go through only that part."""
        other = copy.copy(self)
        other._plan = self._plan.cut_to(part)
        other.record = PassRecord(self._kernel_at)
        other._pending_events = defaultdict(list)
        other.give_up_after = None
        return other

    @property
    def plan(self) -> Plan:
        return self._plan

    @property
    def buffer_bytes(self) -> int:
        return sum(map(self.buffers.size, self.buffers.layouts))

    @property
    def pass_seconds(self) -> float:
        return self.record.host_seconds

    @property
    def launches(self) -> Counter[str]:
        """Of each kernel, in the pass under way or the last one."""
        return self.record.counts_by_kernel(self.record.launches)

    @property
    def work_items(self) -> Counter[str]:
        return self.record.counts_by_kernel(self.record.work_items)

    @property
    def kernel_seconds(self) -> dict[str, float]:
        return self.record.by_kernel(self.record.seconds)

    def run(self) -> float:
        """Make one pass from the inputs, and give the sum of the kernels' device times."""
        with _as_failure_of_pass():
            self._begin_pass()
            actions, walk = self._plan.walk(self._read_for_host, self._call_python)
            for action in actions:
                self._planned.append(action)
                if len(self._planned) >= _QUEUE_DEPTH:
                    self._act_as_planned()
            self._act_as_planned()
            self._drain()
        record = self.record
        record.host_seconds = time.monotonic() - self._started
        record.memory_of, record.while_iterations = walk.memory_of, walk.while_iterations
        if self._plan.unrolled is None:  # so each pass has new values
            self._packer.forget()
        return record.device_seconds

    def replay(self, actions: Iterable[Done], state: Saved | None) -> float:
        """Carry out some of an earlier pass's actions from a saved state or the inputs, and give their device time."""
        with _as_failure_of_pass():
            self._start_clock(self._timeout + self.buffer_bytes / _SLOWEST_COPY)
            if state is None:
                self.buffers.restore()
            else:
                self.buffers.load(state)
            self.record = PassRecord(self._kernel_at)
            for action in actions:
                if isinstance(action, Read):
                    self.buffers.read(action.buffer)
                else:
                    self._act(action)
            self._drain()
        return self.record.device_seconds

    def run_once(self) -> None:
        """Make a pass, unless it has made one."""
        if not self.record.launches:
            self.run()

    def checked_outputs(self) -> dict[str, Data]:
        """Make a pass, check that it wrote behind no buffer, and read its outputs."""
        self.run()
        self.channel.working(f"checking {self.label}")
        if name := self.buffers.overrun():
            raise PassFailed(f"it writes past the end of the buffer '{name}'", self._plan.inputs[name].place)
        return {name: self.buffers.read_to_keep(memory) for name, memory in self.output_memories.items()}

    @property
    def output_memories(self) -> dict[str, str]:
        """The memory that each output's name meant at the end of the last pass."""
        return {name: self.record.memory_of[name] for name in self._plan.outputs}

    def _begin_pass(self) -> None:
        if not self.buffers.ready:
            # The first restore also converts the inputs, which must not count against the timeout.
            self.channel.working(f"preparing the buffers of {self.label}")
            self.buffers.restore()
        self._started = self._last_drain = time.monotonic()
        # The parent wakes for each message. Sent before the copying, that is not while a kernel is timed.
        self._start_clock(self._timeout + self.buffer_bytes / _SLOWEST_COPY)
        self.buffers.restore()
        self._pass_number = next(_PASS_NUMBERS)
        self._restored_shapes = set()
        self._planned = []
        self.record = PassRecord(self._kernel_at)
        self._pending_events.clear()
        self._pending, self._queue_depth = 0, 1 if self.is_open_ended else _QUEUE_DEPTH
        if self.protector:
            self.protector.begin_pass()

    @property
    def _timeout(self) -> float:
        return max(self._plan.campaign.search.timeout, self.memory.least_timeout)

    def _start_clock(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.channel.running(f"a pass of {self.label}", seconds, self._timeout)

    def _act_as_planned(self) -> None:
        """Steps are worked out ahead. Between launches, that would take a core from a processor's kernels."""
        planned, self._planned = self._planned, []
        done = self.record.actions
        for action in planned:
            self._act(action)
            done.append(action)

    def _act(self, action: Action) -> None:
        if isinstance(action, Call):
            self._launch(action)
        elif isinstance(action, Copy):
            self.buffers.copy(action)
        elif isinstance(action, Write):
            self.buffers.write_values(action)
        else:
            self.buffers.fill(action)

    def _call_python(self, step: Python, memory_of: Mapping[str, str], scope: Scope) -> Returned:
        """The function's time does not count against the timeout."""
        self._act_as_planned()
        self._drain()
        self._give_up_if_slow()
        self.record.actions += (Read(memory_of[name]) for name in step.reads)
        seconds_left = self._deadline - time.monotonic()
        returned = call_in_parent(step, memory_of, scope, self.buffers, self.channel)
        self._start_clock(seconds_left)
        return returned

    def _give_up_if_slow(self) -> None:
        if self.give_up_after:
            self._drain()
            seconds, launches = self.give_up_after
            if self.record.device_seconds > seconds and self.record.launches.total() > launches:
                raise TooSlow

    def _read_for_host(self, memory: str) -> Array:
        self._act_as_planned()
        self._give_up_if_slow()
        self.record.actions.append(Read(memory))
        data = dict(self.buffers.read(memory))
        for path, values in data.items():
            # Narrow integers would wrap around in an expression.
            if values.dtype.kind in "iu" and values.dtype != np.uint64:
                data[path] = values.astype(np.int64)
        return as_array(data, self._plan.shapes[memory])

    def _drain(self) -> None:
        """Wait for the launches so far, and add up their times."""
        self._context.finish()
        for place, events in self._pending_events.items():
            self.record.seconds[place] += self._context.seconds(events)
        self._pending_events.clear()
        self._pending = 0

    def _show_sign_of_life(self) -> None:
        """Start the timeout again, and queue more launches at a time for as long as those are quick."""
        now = time.monotonic()
        if now - self._last_drain < _SIGN_OF_LIFE:
            self._queue_depth = min(2 * self._queue_depth, _QUEUE_DEPTH)
        self._last_drain = now
        self._start_clock(self._timeout)

    def _launch(self, call: Call) -> None:
        record, place = self.record, call.place
        record.launches[place] += 1
        record.work_items[place] += math.prod(call.global_)
        enqueue, shape = self._enqueue, None
        if self._context.compiles_at_launch:
            # Such a driver compiles apart for grids that are large in any dimension.
            shape = (call.kernel, call.local or call.global_, max(call.global_) >= 2**16, call.offset is None)
            if shape not in self._compiled_shapes:
                enqueue = self._enqueue_first_of_shape
        if self.protector and self.protector.covers(call.kernel):
            events = self.protector.launch(call, partial(enqueue, call))
        else:
            events = [enqueue(call)]
        if record.launches[place] > self.warm_up.get(place, 0):
            self._pending_events[place] += events
        self._compiled_shapes.add(shape)
        self._pending += 1
        if self._pending >= self._queue_depth:
            self._drain()
            if self.is_open_ended:
                self._show_sign_of_life()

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
            arguments, size, offset = self._arguments(call), call.global_, call.offset
            if width := self._widths.get(call.kernel):
                # It follows the kernel's own arguments. An instrument's come before those, and CUDA's variables last.
                variables = sum(not parameter.is_argument for parameter in self.signatures[call.kernel])
                arguments.insert(len(arguments) - variables, np.uint64(size[0] + offset[0] if offset else size[0]))
                offset = (offset[0] // width, *offset[1:]) if offset else None
                size = (merged_size(size[0], width, call.local[0] if call.local else 1), *size[1:])
            kernel.set_arguments(arguments)
            if call.kernel in self._kernels_with_reset_argument:
                self._restore_variables(kernel, call, size, len(arguments))
            return kernel.launch(size, call.local, offset)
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


@contextmanager
def _as_failure_of_pass() -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        raise PassFailed.because(error, f"the device failed: {error}") from None
    except UncorrectableFault as error:
        raise PassFailed(str(error), refused=True) from None
