"""Run the instrumented original, to count its operations and the elements that it touches."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from halfweave.backends.context import Argument
from halfweave.campaign.walk import Call
from halfweave.core.arrays import Array
from halfweave.core.layouts import Parameter
from halfweave.problem.problem import Problem
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import SAMPLE_SECONDS, Executable, StopPass
from halfweave.runner.child.execution.memory import Memory
from halfweave.source.flows.dataflow import Operand
from halfweave.transforms.instruments.operations import Access, Counting
from halfweave.transforms.woven_variant import WovenVariant

from .counts import Counts, KernelCounts


class OperationProfiler(Executable):
    def __init__(
        self, problem: Problem, builds: Builds, memory: Memory, channel: Channel, original: Executable
    ) -> None:
        """`original` has made a pass."""
        self._original = original
        self._site_of = {index: site.name for index, site in problem.sites.site_of.items()}
        capabilities, programs = memory.device.capabilities, problem.sources.programs
        instruments = [Counting(program, self._site_of, capabilities) for program in programs]
        # For each kernel, what each of its counters stands for.
        self._slots = {
            name: instrument.slots
            for instrument, program in zip(instruments, programs, strict=True)
            for name in program.kernels
        }
        self._counters = {name: memory.context.upload(self._zeros_for(name)) for name in problem.plan.kernels}
        # These two are summed over each kernel's launches.
        self._buffer_elements: dict[str, Counter[int]] = defaultdict(Counter)  # by the argument's position
        self._image_bytes: Counter[str] = Counter()
        woven = problem.weave(problem.space.original, capabilities)
        instrumented = WovenVariant(tuple(instrument.woven() for instrument in instruments), is_instrumented=True)
        label = "the original with operation counters"
        super().__init__(label, woven, problem.plan, builds, memory, channel, instrumented)

    def counts(self) -> Counts:
        with suppress(StopPass):
            self.run()
        launched = [name for name in self.launches if name in self._original.launches]
        return Counts(kernels={name: self._counts_of(name) for name in launched})

    def _launch(self, call: Call) -> None:
        has_met_every_kernel = self.launches.keys() >= self._original.launches.keys()
        if has_met_every_kernel:
            self._drain()
            if time.monotonic() - self._started > SAMPLE_SECONDS:
                raise StopPass
        for position, argument in enumerate(call.arguments):
            if not isinstance(argument, str):
                continue
            if self._plan.inputs[argument].image:
                self._image_bytes[call.kernel] += self.buffers.size(argument)
            else:
                self._buffer_elements[call.kernel][position] += self._plan.count(argument)
        super()._launch(call)

    def _arguments(self, call: Call) -> list[Argument]:
        return [self._counters[call.kernel], *super()._arguments(call)]

    def _zeros_for(self, kernel: str) -> Array:
        return np.zeros(len(self._slots[kernel]) + 1, np.uint64)  # a buffer cannot be empty

    def _counts_of(self, kernel: str) -> KernelCounts:
        counters = self._zeros_for(kernel)
        self._context.read(self._counters[kernel], counters)
        # Launches may differ in size, so the counts are scaled to the original's average one.
        scale = self._original.work_items[kernel] / self._original.launches[kernel] / self.work_items[kernel]
        counts = {
            counted: scale * float(counter) * share
            for counter, shares in zip(counters, self._slots[kernel], strict=False)
            if counter
            for counted, share in shares.items()
        }
        accesses = {counted: count for counted, count in counts.items() if isinstance(counted, Access)}
        parameters, launches = self.signatures[kernel], self.launches[kernel]
        return KernelCounts(
            operations=tuple((counted, count) for counted, count in counts.items() if isinstance(counted, Operand)),
            elements={
                position: self._touched(parameters[position], parameters, elements / launches, accesses)
                for position, elements in self._buffer_elements[kernel].items()
            },
            image_bytes=self._image_bytes[kernel] / launches,
        )

    def _touched(
        self, parameter: Parameter, parameters: tuple[Parameter, ...], elements: float, accesses: Mapping[Access, float]
    ) -> float:
        """Caches are taken to be perfect: an element is read at most once in a launch, and written at most once."""
        site = self._site_of.get(parameter.declaration)
        other_parameters = {other.declaration for other in parameters if other != parameter}
        reads_and_writes: dict[bool, float] = defaultdict(float)
        for (pointer, writes), count in accesses.items():
            # Through a helper or a pointer of its own, an access may be to any buffer of the site.
            may_reach_it = site is not None and self._site_of.get(pointer) == site and pointer not in other_parameters
            if may_reach_it and not (writes and parameter.const):
                reads_and_writes[writes] += count / parameter.layout.leaves[0].lanes
        # Accesses to integers and structs are not counted, so all of such a buffer is taken to be touched.
        return sum(min(count, elements) for count in reads_and_writes.values()) or elements
