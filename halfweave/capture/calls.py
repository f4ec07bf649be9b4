"""Go through a trace's calls, and put what each does on a timeline."""

from functools import cache

import numpy as np

from halfweave.campaign.model import MAX_STEPS
from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter

from . import trace
from .images import sampler_words
from .kernels import Kernel, Kernels
from .memory import Memory, Timeline, View
from .server import ProgramKernel
from .steps import LaunchForm, Step
from .trace import CAPTURE_LESS, NO_DATA, ZEROS, Argument, Kind, Trace
from .values import Number, numbers_of

_NULL = bytes(8)
_KINDS = {
    "buffer": Kind.MEMORY,
    "image": Kind.MEMORY,
    "local": Kind.LOCAL,
    "sampler": Kind.SAMPLER,
    "value": Kind.VALUE,
}


class Calls:
    def __init__(self, recorded: Trace, kernels: Kernels, timeline: Timeline, place: str) -> None:
        self.launches = 0
        self.kernel_at: dict[int, str] = {}  # by a launch's number
        self._trace = recorded
        self._kernels = kernels
        self._timeline = timeline
        self._place = place
        self._memories: dict[int, Memory] = {}
        self._null_stand_ins: dict[tuple[Kernel, int], Memory] = {}
        self._found: dict[int, Kernel] = {}  # by the identity of the program's kernel, whose source is slow to hash
        self._last_launch = 0
        self._numbers_of = cache(self._decode)

    def follow(self) -> None:
        timeline, memories = self._timeline, self._memories
        for call in self._trace.calls():
            match call:
                case trace.NewMemory():
                    memories[call.id] = Memory(call, np.zeros(call.size, np.uint8))
                case trace.Release():
                    timeline.release(memories.pop(call.id))
                case trace.Write():
                    before = None if call.before == NO_DATA else self._trace.data(call.before, call.size)
                    timeline.write(memories[call.id], call.start, self._trace.data(call.position, call.size), before)
                case trace.Fill():
                    pattern = self._trace.data(call.position, call.pattern_size)
                    timeline.write(memories[call.id], call.start, np.tile(pattern, call.size // call.pattern_size))
                case trace.Read():
                    position = None if call.position == ZEROS else call.position
                    timeline.read(memories[call.id], call.start, call.size, position, self._last_launch)
                case trace.Copy():
                    self._copy(call)
                case trace.Launch():
                    self._launch(call)
            if len(timeline.events) > MAX_STEPS:
                raise InputError(f"it takes more than the limit of {MAX_STEPS:,} steps; {CAPTURE_LESS}", self._place)

    def _copy(self, call: trace.Copy) -> None:
        """What only the host has put there is written again. Results are copied, so that their errors go along."""
        timeline, source, target = self._timeline, self._memories[call.source], self._memories[call.target]
        start, end, shift = call.source_start, call.source_start + call.size, call.target_start - call.source_start
        with_results = [entry for entry in source.outermost(start, end) if entry[0].buffer.has_results]
        is_all_results = any(own_end - own_start == call.size for _, own_start, own_end in with_results)
        if not is_all_results:
            timeline.write(target, call.target_start, source.host[start:end].copy())
        for view, own_start, own_end in with_results:
            if not target.views:  # no kernel has had it
                name = f"{view.buffer.name}_copy"
                timeline.view(target, 0, target.made.size, name, view.buffer.layout, ("copy", view.role))
            for other, target_start, target_end in target.overlapping(own_start + shift, own_end + shift):
                timeline.copy(view, target_start - shift, other, target_start, target_end - target_start)

    def _launch(self, call: trace.Launch) -> None:
        if id(call.kernel) not in self._found:
            self._found[id(call.kernel)] = self._kernels.find(call.kernel)
        kernel = self._found[id(call.kernel)]
        if not all(call.global_):
            return
        self._check(call, kernel)
        views, written, samplers = [], [], []
        numbers: list[Number] = []
        for position, (argument, parameter) in enumerate(zip(call.arguments, kernel.parameters, strict=True)):
            if parameter.kind in ("buffer", "image"):
                views.append(self._view(call, argument, kernel, position))
                written += [] if parameter.const else views[-1:]
            elif argument.kind != _KINDS[parameter.kind]:
                raise _not_captured(call, parameter, "is set in a way that cannot be captured")
            elif parameter.kind == "local":
                numbers.append((argument.size + parameter.layout.size - 1) // parameter.layout.size)
            elif parameter.kind == "sampler":
                samplers.append(sampler_words(argument.value))
            elif argument.size != parameter.layout.size:
                raise _not_captured(call, parameter, f"has {argument.size} bytes, and its type {parameter.layout.size}")
            else:
                numbers += self._numbers_of(argument.value, kernel, position)

        has_local = all(call.local)
        numbers += [*call.global_, *(call.local if has_local else ()), *call.offset]
        form = LaunchForm(kernel, len(call.global_), has_local, tuple(samplers))
        self._timeline.add(Step(form, tuple(map(self._timeline.use, views)), tuple(numbers)))
        for view in written:
            self._timeline.note_results(view, view.start, view.end)
        self.launches += 1
        self._last_launch = call.number
        self.kernel_at[call.number] = call.kernel.name

    def _check(self, call: trace.Launch, kernel: Kernel) -> None:
        if len(call.arguments) != len(kernel.parameters):
            counts = (
                f"{len(call.arguments)} arguments for the driver, and {len(kernel.parameters)} for Halfweave's parser"
            )
            raise InputError(f"it has {counts}", _place_of(call.kernel, call.number))
        if all(call.local) and any(whole % group for whole, group in zip(call.global_, call.local, strict=True)):
            cause = (
                f"its global size {call.global_} is no multiple of {call.local}, and a campaign has only whole groups"
            )
            raise InputError(cause, _place_of(call.kernel, call.number))

    def _view(self, call: trace.Launch, argument: Argument, kernel: Kernel, position: int) -> View:
        parameter = kernel.parameters[position]
        name, layout = parameter.name or "buffer", parameter.layout
        if argument.kind == Kind.MEMORY and argument.id:
            memory = self._memories[argument.id]
            return self._timeline.view(memory, argument.start, argument.size, name, layout, (kernel, position))
        if argument.kind == Kind.SHARED_POINTER:
            raise _not_captured(
                call, parameter, "is shared virtual memory, whose changes by the host cannot be recorded"
            )
        if argument.kind != Kind.LOCAL and argument.value != _NULL:
            kinds = "an array of images, an image of a buffer, or memory that is shared with another API"
            raise _not_captured(call, parameter, f"is {kinds}")
        made = trace.NewMemory(0, layout.size, 0, 0, 0, 0, 0, 0, 0)
        memory = self._null_stand_ins.setdefault((kernel, position), Memory(made, np.zeros(layout.size, np.uint8)))
        view = self._timeline.view(memory, 0, layout.size, f"no_{name}", layout, ("null", kernel, position))
        view.buffer.is_null = True
        return view

    def _decode(self, value: bytes, kernel: Kernel, position: int) -> tuple[Number, ...]:
        return numbers_of(np.frombuffer(value, np.uint8), kernel.parameters[position].layout)


def _place_of(kernel: ProgramKernel, launch: int) -> str:
    return f"launch {launch:,}, of '{kernel.name}'"


def _not_captured(call: trace.Launch, parameter: Parameter, what: str) -> InputError:
    cause = f"its argument '{parameter.name}' {what}; --kernel captures only the kernels that it names"
    return InputError(cause, _place_of(call.kernel, call.number))
