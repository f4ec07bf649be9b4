"""Run the instrumented original once, for the range of each site's values."""

from collections.abc import Mapping, Sequence

import numpy as np

from halfweave.backends.context import Argument
from halfweave.campaign.walk import Action, Call, Element, Fill, Write
from halfweave.core.formats import FORMATS
from halfweave.core.layouts import Data, Parameter
from halfweave.core.ranges import Range
from halfweave.core.sites import Site
from halfweave.problem.problem import Problem
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from halfweave.transforms.instruments.ranges import NOTES, NOTHING, instrument, values_of
from halfweave.transforms.woven_variant import WovenVariant

from .extremes import Extremes

_RECORDED_FORMATS = {name for name, format_ in FORMATS.items() if not format_.is_storage_only}
_WINDOWS, _WINDOW_ELEMENTS = 64, 512  # the sample of a buffer that its histogram is made from


class InstrumentedOriginal(Executable):
    """The original, whose kernels record the values of some sites."""

    def __init__(
        self,
        problem: Problem,
        sites: Sequence[Site],
        builds: Builds,
        memory: Memory,
        channel: Channel,
        *,
        with_reads: bool = False,
        centres: Mapping[str, float] | None = None,
    ) -> None:
        """The records of a site of doubles in `centres` keep the digits of its distance from that value."""
        self._problem = problem
        self._sites = sites
        self._centres = centres or {}
        self._extremes = Extremes()
        capabilities, declarations = memory.device.capabilities, problem.sites.declarations
        slots = {index: slot for slot, site in enumerate(sites) for index in declarations[site.name]}
        by_slot = {slot: self._centres.get(site.name, 0) for slot, site in enumerate(sites)}
        self._programs = [
            instrument(program, slots, capabilities, with_reads=with_reads, centres=by_slot)
            for program in problem.sources.programs
        ]
        for program in self._programs:
            for slot, values in program.constants.items():
                self._extremes.add(sites[slot].name, values)
        self._records = np.full((len(sites) + 1, NOTES), NOTHING, np.int32)
        self._records_on_device = memory.context.upload(self._records)
        woven = problem.weave(problem.space.original, capabilities)
        instrumented = WovenVariant(tuple(program.woven for program in self._programs), is_instrumented=True)
        label = "the original with range tracking"
        super().__init__(label, woven, problem.plan, builds, memory, channel, instrumented)

    def _run_and_read_records(self, *, outwards: bool = False) -> None:
        """A double's records lack its lower half. With `outwards`, the range still holds every value."""
        self.run()
        self.channel.working("finding the ranges of the buffers")
        self._context.read(self._records_on_device, self._records)
        for site, records in zip(self._sites, self._records, strict=False):
            values = values_of(records, site.declared, outwards=outwards)
            self._extremes.add(site.name, values + self._centres.get(site.name, 0))
        for name, parameters in self._plan.parameters.items():
            if not self._plan.inputs[name].image:
                self._count_magnitudes(name, parameters[0])

    def _count_magnitudes(self, name: str, parameter: Parameter) -> None:
        count, start = self._plan.count(name), self.buffers.inputs[name]
        for first in range(0, count, max(count // _WINDOWS, _WINDOW_ELEMENTS)):
            elements = min(_WINDOW_ELEMENTS, count - first)
            at_start = {path: values[first : first + elements] for path, values in start.items()}
            for path, values in (*at_start.items(), *self.buffers.read_elements(name, first, elements).items()):
                if site := self._problem.site_at(parameter, path):
                    self._extremes.count(site, values)

    def _arguments(self, call: Call) -> list[Argument]:
        return [self._records_on_device, *super()._arguments(call)]

    def _record_data(self, parameter: Parameter, data: Data) -> None:
        for path, values in data.items():
            if site := self._problem.site_at(parameter, path):
                self._extremes.add(site, values)


class RangeProfiler(InstrumentedOriginal):
    """Kernels record what they store. What the host hands to them is recorded here."""

    def __init__(self, problem: Problem, builds: Builds, memory: Memory, channel: Channel) -> None:
        sites = [site for site in problem.sites.sites if not site.pinned and site.declared in _RECORDED_FORMATS]
        super().__init__(problem, sites, builds, memory, channel)
        self._recorded_elements: set[Element] = set()
        self._with_unseen_stores = {sites[slot].name for program in self._programs for slot in program.unseen}

    def ranges(self) -> dict[str, Range]:
        self._run_and_read_records()
        for name, parameters in self._plan.parameters.items():
            self._record_buffer(name, parameters[0])
        return self._extremes.ranges_of(self._sites)

    def _act(self, action: Action) -> None:
        if isinstance(action, Call):
            for argument, parameter in zip(action.arguments, self.signatures[action.kernel], strict=True):
                if isinstance(argument, Element):
                    self._record_element(parameter, argument)
        elif isinstance(action, Fill):
            self._record_element(self._plan.parameters[action.buffer][0], action.element)
        elif isinstance(action, Write):
            self._record_data(self._plan.parameters[action.buffer][0], action.data)
        super()._act(action)

    def _record_buffer(self, name: str, parameter: Parameter) -> None:
        self._record_data(parameter, self.buffers.inputs[name])
        # A copy between buffers, or a built-in's second result, brings values that no assignment shows.
        sites = {self._problem.site_at(parameter, leaf.path) for leaf in self.buffers.layouts[name].leaves}
        if sites & self._with_unseen_stores or any(copy.target == name for copy in self._plan.copies):
            self._record_data(parameter, self.buffers.read_to_keep(name))

    def _record_element(self, parameter: Parameter, element: Element) -> None:
        if element not in self._recorded_elements:
            self._recorded_elements.add(element)
            self._record_data(parameter, element.data)
