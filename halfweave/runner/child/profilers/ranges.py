"""Run the instrumented original once, for the range of each site's values."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from halfweave.backends.context import Argument
from halfweave.campaign.walk import Action, Call, Element, Fill, Write
from halfweave.core.arrays import as_doubles
from halfweave.core.chunks import chunks_of
from halfweave.core.formats import FORMATS
from halfweave.core.layouts import Data, Parameter
from halfweave.problem.problem import Problem
from halfweave.results.measurement import Range
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from halfweave.transforms.instruments.ranges import NOTES, NOTHING, instrument, values_of
from halfweave.transforms.woven_variant import WovenVariant

_RECORDED_FORMATS = {name for name, format_ in FORMATS.items() if not format_.is_storage_only}


class RangeProfiler(Executable):
    """Kernels record what they store. What the host hands to them is recorded here."""

    def __init__(self, problem: Problem, builds: Builds, memory: Memory, channel: Channel) -> None:
        self._problem = problem
        self._sites = [site for site in problem.sites.sites if not site.pinned and site.declared in _RECORDED_FORMATS]
        self._extremes: dict[str, list[float]] = defaultdict(list)
        self._recorded_elements: set[Element] = set()
        capabilities, declarations = memory.device.capabilities, problem.sites.declarations
        slots = {index: slot for slot, site in enumerate(self._sites) for index in declarations[site.name]}
        programs = [instrument(program, slots, capabilities) for program in problem.sources.programs]
        self._with_unseen_stores = {self._sites[slot].name for program in programs for slot in program.unseen}
        for program in programs:
            for slot, values in program.constants.items():
                self._record(self._sites[slot].name, values)
        self._records = np.full((len(self._sites) + 1, NOTES), NOTHING, np.int32)
        self._records_on_device = memory.context.upload(self._records)
        woven = problem.weave(problem.space.original, capabilities)
        instrumented = WovenVariant(tuple(program.woven for program in programs), is_instrumented=True)
        label = "the original with its ranges noted"
        super().__init__(label, woven, problem.plan, builds, memory, channel, instrumented)

    def ranges(self) -> dict[str, Range]:
        self.run()
        self.channel.working("finding the ranges of the buffers")
        self._context.read(self._records_on_device, self._records)
        for site, records in zip(self._sites, self._records, strict=False):
            self._record(site.name, values_of(records, site.declared))
        for name, parameters in self._plan.parameters.items():
            self._record_buffer(name, parameters[0])
        return {site.name: _range_of(self._extremes[site.name]) for site in self._sites if self._extremes[site.name]}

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

    def _arguments(self, call: Call) -> list[Argument]:
        return [self._records_on_device, *super()._arguments(call)]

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

    def _record_data(self, parameter: Parameter, data: Data) -> None:
        for path, values in data.items():
            if site := self._problem.site_at(parameter, path):
                for chunk in chunks_of(values):
                    self._record(site, chunk)

    def _record(self, site: str, values: ArrayLike) -> None:
        """Keep the lowest, the highest and the one nearest to zero of those that are finite."""
        array = as_doubles(np.asarray(values))
        finite = np.isfinite(array)
        if not finite.all():
            array = array[finite]
        if not array.size:
            return
        lowest, highest = float(array.min()), float(array.max())
        self._extremes[site] += [lowest, highest]
        if lowest <= 0 <= highest and lowest != highest:
            magnitudes = np.abs(array)
            magnitudes[magnitudes == 0] = np.inf
            self._extremes[site].append(float(array.flat[np.argmin(magnitudes)]))


def _range_of(values: list[float]) -> Range:
    smallest = min((abs(value) for value in values if value), default=None)
    return Range(lowest=min(values), highest=max(values), smallest=smallest)
