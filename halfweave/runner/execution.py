"""One variant, built for the device, and its passes through the steps."""

import time
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pyopencl as cl

from ..campaign.images import Sampler
from ..campaign.plan import Plan
from ..campaign.walk import Call, Copy, Element
from ..formats import FORMATS, Array, round_to
from ..layout import Data, Parameter, as_array
from ..subject import WovenVariant
from .channel import Channel
from .device import OpenDevice
from .memory import Memory
from .programs import build, seconds_of

_QUEUE_DEPTH = 512


class LaunchFailed(Exception):
    def __init__(self, cause: str, place: str | None, *, refused: bool = False) -> None:
        super().__init__(cause)
        self.place = place
        self.refused = refused  # the driver turned the launch down for its sizes or arguments


class Executable:
    def __init__(
        self,
        label: str,
        woven: WovenVariant,
        plan: Plan,
        device: OpenDevice,
        memory: Memory,
        channel: Channel,
    ) -> None:
        self.label = label
        self._plan = plan
        self._device = device
        self._memory = memory
        self._channel = channel
        self._parameters = woven.kernels
        self._kernels: dict[str, Any] = {}
        channel.working(f"building {label}")
        for one in woven.programs:
            if names := plan.kernels & one.program.kernels.keys():
                program = build(device.context, woven.standalone[one.program.name], one.program.options.build_words)
                self._kernels |= {name: cl.Kernel(program, name) for name in names}
        self.layouts = woven.buffer_layouts(plan)
        self._packed: dict[Hashable, Any] = {}
        self._compiled: set[Hashable] = set()
        self._events: list[Any] = []
        self._seconds = self._deadline = 0.0
        self._memory_of: Mapping[str, str] = {}

    @property
    def buffer_bytes(self) -> int:
        return sum(self._memory.size(name, layout) for name, layout in self.layouts.items())

    def restore(self) -> None:
        self._memory.restore(self.layouts)

    def run(self) -> float:
        """One pass from the inputs. Gives the sum of the kernels' device times."""
        try:
            self._channel.working(f"preparing the buffers of {self.label}")
            self.restore()
            self._seconds = 0
            self._start_clock(self._plan.campaign.search.timeout)
            actions, self._memory_of = self._plan.walk(self._read_for_host)
            for action in actions:
                if isinstance(action, Call):
                    self._launch(action)
                elif isinstance(action, Copy):
                    self._memory.copy(action.source, action.target, self.layouts)
                else:
                    self._memory.fill(action.buffer, self.layouts[action.buffer].pack(action.element.data, 1))
            self._drain()
        except cl.Error as error:
            raise LaunchFailed(f"the device failed: {error}", None) from None
        self._channel.working(f"checking {self.label}")
        if self._plan.unrolled is None:
            self._packed.clear()
        # Event clocks are too coarse for some tiny kernels, and a ratio needs more than zero.
        return max(self._seconds, 1e-9)

    def check_bounds(self) -> None:
        if name := self._memory.overrun(self.layouts):
            raise LaunchFailed(f"it writes past the end of the buffer '{name}'", self._plan.inputs[name].place)

    def outputs(self) -> dict[str, Data]:
        """Of the last pass, if no other executable has run since."""
        memories = {name: self._memory_of[name] for name in self._plan.outputs}
        return {name: self._memory.read(memory, self.layouts[memory]) for name, memory in memories.items()}

    def _read_for_host(self, memory: str) -> Array:
        data = self._memory.read(memory, self.layouts[memory])
        # Narrow integers would wrap around in an expression.
        wide = {
            path: values.astype(np.int64) if values.dtype.kind in "iu" and values.dtype != np.uint64 else values
            for path, values in data.items()
        }
        return as_array(wide, self._plan.shapes[memory])

    def _start_clock(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._channel.running(f"a pass of {self.label}", seconds, self._plan.campaign.search.timeout)

    def _drain(self) -> None:
        self._device.queue.finish()
        self._seconds += sum(map(seconds_of, self._events))
        self._events.clear()

    def _launch(self, call: Call) -> None:
        shape = (call.kernel, call.local or call.global_, max(call.global_) >> 16 > 0)
        if not self._device.compiles_at_launch or shape in self._compiled:
            self._enqueue(call)
            if len(self._events) == _QUEUE_DEPTH:
                self._drain()
            return
        # PoCL compiles for each shape of launch when it first meets it. That is not the kernel's time.
        self._drain()
        left = self._deadline - time.monotonic()
        # Not "building": a kernel can crash before its start is seen.
        self._channel.working(f"a first launch of {self.label}")
        self._enqueue(call)
        self._device.queue.flush()
        while self._events[-1].command_execution_status > cl.command_execution_status.RUNNING:
            time.sleep(0.0005)
        self._compiled.add(shape)
        self._start_clock(left)

    def _enqueue(self, call: Call) -> None:
        kernel = self._kernels[call.kernel]
        try:
            for position, argument in enumerate(call.arguments):
                kernel.set_arg(position, self._argument(argument, self._parameters[call.kernel][position]))
            self._events.append(cl.enqueue_nd_range_kernel(self._device.queue, kernel, call.global_, call.local))
        except cl.Error as error:
            cause = f"the device refuses to launch '{call.kernel}': {error}"
            if "WORK_" in str(error):
                most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device.device)
                cause += f"; `local` has to be the size that the kernel requires, if any, and at most {most} work-items"
            raise LaunchFailed(cause, call.place, refused=isinstance(error, cl.LogicError)) from None

    def _argument(self, argument: str | int | Sampler | Element, parameter: Parameter) -> Any:
        if isinstance(argument, str):
            return self._memory.working[argument]
        key = (argument, parameter.declaration)
        if key not in self._packed:
            self._packed[key] = self._pack(argument, parameter)
        return self._packed[key]

    def _pack(self, argument: int | Sampler | Element, parameter: Parameter) -> Any:
        if isinstance(argument, int):
            size, most = argument * parameter.layout.size, self._device.device.local_mem_size
            if size > most:
                cause = f"'{parameter.name}' needs {size:,} bytes of __local memory, and the device has {most:,}"
                raise LaunchFailed(cause, None)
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
