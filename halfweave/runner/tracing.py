"""Run the instrumented original once, for the range of each site's values."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike

from halfweave.campaign.walk import Action, Call, Element, Fill
from halfweave.core.arrays import as_doubles
from halfweave.core.formats import DOUBLE, FLOAT
from halfweave.core.layouts import Data, Parameter
from halfweave.problem.problem import Problem
from halfweave.results.measurement import Range
from halfweave.transforms.instruments.ranges import NOTES, NOTHING, instrument, values_of
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .channel import Channel
from .execution import Executable
from .memory import Memory


class Tracer(Executable):
    """Kernels note what they store. What the host hands to them is noted here."""

    def __init__(self, problem: Problem, builds: Builds, memory: Memory, channel: Channel) -> None:
        self._problem = problem
        self._sites = [site for site in problem.sites.sites if not site.pinned and site.declared in (DOUBLE, FLOAT)]
        self._extremes: dict[str, list[float]] = defaultdict(list)
        self._met: set[Element] = set()
        declarations = problem.sites.declarations
        slots = {index: slot for slot, site in enumerate(self._sites) for index in declarations[site.name]}
        programs = [instrument(program, slots, memory.device.capabilities) for program in problem.sources.programs]
        self._unseen = {self._sites[slot].name for program in programs for slot in program.unseen}
        for program in programs:
            for slot, values in program.constants.items():
                self._note(self._sites[slot].name, values)
        self._notes = np.full((len(self._sites) + 1, NOTES), NOTHING, np.int32)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._on_device = cl.Buffer(memory.device.context, flags, hostbuf=self._notes)
        original = problem.weave(problem.space.original, memory.device.capabilities)
        noting = WovenVariant(tuple(program.woven for program in programs), is_instrumented=True)
        super().__init__("the original with its ranges noted", original, problem.plan, builds, memory, channel, noting)

    def ranges(self) -> dict[str, Range]:
        self.run()
        self.channel.working("finding the ranges of the buffers")
        cl.enqueue_copy(self._device.queue, self._notes, self._on_device)
        for site, notes in zip(self._sites, self._notes, strict=False):
            self._note(site.name, values_of(notes, site.declared))
        for name, parameters in self._plan.parameters.items():
            self._note_data(parameters[0], self.buffers.inputs[name])
            # A copy between buffers, or a built-in's second result, brings values that no assignment shows.
            sites = {self._problem.site_at(parameters[0], leaf.path) for leaf in self.buffers.layouts[name].leaves}
            if sites & self._unseen or any(copy.target == name for copy in self._plan.copies):
                self._note_data(parameters[0], self.buffers.read(name))
        return {
            site.name: Range(
                lowest=min(values), highest=max(values), smallest=min(filter(None, map(abs, values)), default=None)
            )
            for site in self._sites
            if (values := self._extremes[site.name])
        }

    def _act(self, action: Action) -> None:
        given: list[tuple[object, Parameter]] = []
        if isinstance(action, Call):
            given += zip(action.arguments, self.parameters[action.kernel], strict=True)
        elif isinstance(action, Fill):
            given.append((action.element, self._plan.parameters[action.buffer][0]))
        for element, parameter in given:
            if isinstance(element, Element) and element not in self._met:
                self._met.add(element)
                self._note_data(parameter, element.data)
        super()._act(action)

    def _arguments(self, call: Call) -> list[Any]:
        return [self._on_device, *super()._arguments(call)]

    def _note_data(self, parameter: Parameter, data: Data) -> None:
        for path, values in data.items():
            if site := self._problem.site_at(parameter, path):
                self._note(site, values)

    def _note(self, site: str, values: ArrayLike) -> None:
        array = as_doubles(np.asarray(values))
        if not (finite := np.isfinite(array)).all():
            array = array[finite]
        if array.size:
            lowest, highest = float(array.min()), float(array.max())
            self._extremes[site] += [lowest, highest]
            if lowest <= 0 <= highest and lowest != highest:
                sizes = np.abs(array)
                sizes[sizes == 0] = np.inf
                self._extremes[site].append(float(array.flat[np.argmin(sizes)]))
