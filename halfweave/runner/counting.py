"""Count what a pass of the original does, and work out from that what a variant's pass does."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.campaign.walk import Call
from halfweave.core.formats import DOUBLE, FLOAT, HALF, width
from halfweave.core.frozen import Frozen
from halfweave.core.layouts import Parameter
from halfweave.core.variants import Variant
from halfweave.measure.work import Work
from halfweave.problem.problem import Problem
from halfweave.source.dataflow import Operand
from halfweave.transforms.instruments.operations import Access, Counting
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .channel import Channel
from .execution import ENOUGH_SECONDS, Enough, Executable
from .memory import Memory


class KernelCounts(Frozen):
    """In one launch, on average."""

    operations: tuple[tuple[Operand, float], ...]
    elements: dict[int, float]  # that are read, and that are written, by the position of their parameter
    image_bytes: float


class Counts(Frozen):
    kernels: dict[str, KernelCounts]

    def work_of(self, variant: Variant, executable: Executable, problem: Problem | None = None) -> Work:
        """With the `problem`, it also tells the bytes of each site."""
        operations: dict[str, float] = defaultdict(float)
        of_sites: dict[str, float] = defaultdict(float)
        total = 0.0
        for name, counts in self.kernels.items():
            launches = executable.launches[name]
            total += launches * counts.image_bytes
            for operand, count in counts.operations:
                operations[_format_of(operand, variant)] += launches * count
            for position, elements in counts.elements.items():
                parameter = executable.parameters[name][position]
                total += launches * elements * parameter.layout.size
                for leaf in parameter.layout.leaves if problem else ():
                    if problem and (site := problem.site_at(parameter, leaf.path)):
                        of_sites[site] += launches * elements * int(np.prod(leaf.shape)) * width(leaf.base)
        return Work(
            bytes=round(total),
            operations={name: round(count) for name, count in operations.items() if count},
            bytes_of_sites={site: round(size) for site, size in of_sites.items()},
        )


def _format_of(operand: Operand, variant: Variant) -> str:
    size = max(operand.width(variant.formats), width(variant.arithmetic))
    is_half = all(variant.formats[site] == HALF for site in operand.sites)
    return DOUBLE if size > width(FLOAT) else HALF if size < width(FLOAT) and is_half else FLOAT


class Tally(Executable):
    def __init__(
        self, problem: Problem, builds: Builds, memory: Memory, channel: Channel, original: Executable
    ) -> None:
        """`original` has made a pass."""
        self._original = original
        self._site_of = {index: site.name for index, site in problem.sites.site_of.items()}
        capabilities, programs = memory.device.capabilities, problem.sources.programs
        instruments = [Counting(program, self._site_of, capabilities) for program in programs]
        self._slots = {
            name: one.slots for one, program in zip(instruments, programs, strict=True) for name in program.kernels
        }
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._notes = {
            name: cl.Buffer(memory.device.context, flags, hostbuf=np.zeros(len(self._slots[name]) + 1, np.uint64))
            for name in problem.plan.kernels
        }
        self._sizes: dict[str, Counter[int]] = defaultdict(Counter)  # in elements, summed over the launches
        self._image_bytes: Counter[str] = Counter()
        woven, counting = (
            problem.weave(problem.space.original, capabilities),
            WovenVariant(tuple(one.woven() for one in instruments), is_instrumented=True),
        )
        super().__init__(
            "the original with its operations counted", woven, problem.plan, builds, memory, channel, counting
        )

    def counts(self) -> Counts:
        with suppress(Enough):
            self.run()
        return Counts(
            kernels={name: self._of_kernel(name) for name in self.launches if name in self._original.launches}
        )

    def _launch(self, call: Call) -> None:
        if self.launches.keys() >= self._original.launches.keys():
            self._drain()
            if time.monotonic() - self._started > ENOUGH_SECONDS:
                raise Enough
        for position, name in enumerate(call.arguments):
            if isinstance(name, str) and self._plan.inputs[name].image:
                self._image_bytes[call.kernel] += self.buffers.size(name)
            elif isinstance(name, str):
                self._sizes[call.kernel][position] += self._plan.count(name)
        super()._launch(call)

    def _arguments(self, call: Call) -> list[Any]:
        return [self._notes[call.kernel], *super()._arguments(call)]

    def _of_kernel(self, name: str) -> KernelCounts:
        slots, launches = self._slots[name], self.launches[name]
        cl.enqueue_copy(self._device.queue, notes := np.empty(len(slots) + 1, np.uint64), self._notes[name])
        # Launches may differ in size.
        scale = self._original.items[name] / self._original.launches[name] / self.items[name]
        counted = {
            what: scale * float(count) * share
            for count, shares in zip(notes, slots, strict=False)
            if count
            for what, share in shares.items()
        }
        accesses = {what: count for what, count in counted.items() if isinstance(what, Access)}
        parameters = self.parameters[name]
        return KernelCounts(
            operations=tuple((what, count) for what, count in counted.items() if isinstance(what, Operand)),
            elements={
                position: self._touched(parameters[position], parameters, size / launches, accesses)
                for position, size in self._sizes[name].items()
            },
            image_bytes=self._image_bytes[name] / launches,
        )

    def _touched(
        self, parameter: Parameter, parameters: tuple[Parameter, ...], size: float, accesses: Mapping[Access, float]
    ) -> float:
        """Caches are taken to be perfect: an element is read at most once in a launch, and written at most once."""
        site, others = (
            self._site_of.get(parameter.declaration),
            {one.declaration for one in parameters if one != parameter},
        )
        own: dict[bool, float] = defaultdict(float)
        for (pointer, writes), count in accesses.items():
            # Through a helper or a pointer of its own, an access may be to any buffer of the site.
            if (
                site
                and self._site_of.get(pointer) == site
                and pointer not in others
                and not (writes and parameter.const)
            ):
                own[writes] += count / parameter.layout.leaves[0].lanes
        # Accesses to integers and structs are not counted.
        return sum(min(count, size) for count in own.values()) or size
