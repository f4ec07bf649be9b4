"""Find the values that a buffer's fitted format has to hold: what kernels read and store, and what the host reads.

What the host only puts there, such as a scratch buffer's first zeros, does not count until something reads it.
"""

from collections.abc import Mapping

from halfweave.campaign.expressions import Scope
from halfweave.campaign.python_steps import Returned
from halfweave.campaign.steps import Python
from halfweave.campaign.walk import Action, Copy, Fill, Write
from halfweave.core.arrays import Array
from halfweave.core.formats import DOUBLE
from halfweave.core.layouts import Data
from halfweave.core.ranges import Range
from halfweave.runner.child.execution.workload import Workload, moved_constants

from .ranges import InstrumentedOriginal

_NARROW = 2.0**-14  # a range of doubles, as a share of their size, that the 20 bits of their records do not resolve


def ranges_to_fit(workload: Workload) -> dict[str, Range]:
    ranges = _FitProfiler(workload, {}).ranges()
    doubles = (site.name for site in workload.space.sites if site.declared == DOUBLE and site.name in ranges)
    narrow = [name for name in doubles if ranges[name].highest - ranges[name].lowest < _NARROW * ranges[name].largest]
    if narrow:
        return _FitProfiler(workload, {name: ranges[name].lowest for name in narrow}).ranges()
    return ranges


class _FitProfiler(InstrumentedOriginal):
    def __init__(self, workload: Workload, centres: Mapping[str, float]) -> None:
        problem = workload.problem.under(moved_constants(workload.problem))
        sites = [site for site in problem.sites.sites if site.can_be_fitted]
        builds, memory, channel = workload.builds, workload.memory, workload.channel
        super().__init__(problem, sites, builds, memory, channel, with_reads=True, centres=centres)
        self.is_open_ended = workload.has_default_timeout  # its pass is slower than any variant's
        # Some of their reads are not recorded, so all that the host gives them counts.
        self._with_unseen_reads = {sites[slot].name for program in self._programs for slot in program.unseen_reads}

    def ranges(self) -> dict[str, Range]:
        self._run_and_read_records(outwards=True)
        for memory in self.output_memories.values():
            self._record_contents(memory)
        for name, layout in self.buffers.layouts.items():
            self._record_given(name, layout.unpack(layout.pack({}, 1)) | dict(self.buffers.inputs[name]))
        return self._extremes.ranges_of(self._sites)

    def _act(self, action: Action) -> None:
        if isinstance(action, Copy) and self._sites_of(action.source) != self._sites_of(action.target):
            self._record_contents(action.source)
        elif isinstance(action, Fill):
            self._record_given(action.buffer, action.element.data)
        elif isinstance(action, Write):
            self._record_given(action.buffer, action.data)
        super()._act(action)

    def _read_for_host(self, memory: str) -> Array:
        values = super()._read_for_host(memory)
        self._record_contents(memory)
        return values

    def _call_python(self, step: Python, memory_of: Mapping[str, str], scope: Scope) -> Returned:
        self._act_as_planned()
        for name in step.reads:
            self._record_contents(memory_of[name])
        return super()._call_python(step, memory_of, scope)

    def _sites_of(self, buffer: str) -> list[str | None]:
        parameter = self._plan.parameters[buffer][0]
        return [self._problem.site_at(parameter, leaf.path) for leaf in self.buffers.layouts[buffer].leaves]

    def _record_contents(self, buffer: str) -> None:
        self._record_data(self._plan.parameters[buffer][0], self.buffers.read_to_keep(buffer))

    def _record_given(self, buffer: str, data: Data) -> None:
        parameter = self._plan.parameters[buffer][0]
        for path, values in data.items():
            site = self._problem.site_at(parameter, path)
            if site and site in self._with_unseen_reads:
                self._extremes.add(site, values)
