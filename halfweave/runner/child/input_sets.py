"""A campaign's own inputs and its other ones, each with the original checked and the reference settled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from halfweave.core.errors import within
from halfweave.problem.problem import Problem
from halfweave.runner.messages import OriginalStudy

from .bounds.findings import BoundsFindings
from .channel import Channel
from .device import OpenDevice
from .execution.builds import Builds
from .execution.workload import Workload
from .scoring.races import first_difference, race_warning
from .scoring.reference import WorkloadReference

_KEPT_BYTES = 2**27  # of other inputs, as declared, that stay on the device from one check to the next


class InputSet(NamedTuple):
    workload: Workload
    bounds: BoundsFindings
    reference: WorkloadReference

    def study_original(self) -> OriginalStudy:
        """Gather the warnings on the original and its reference, with a second pass that shows races."""
        workload, bounds, reference = self
        warnings = [*bounds.warnings, *reference.warnings]
        disagreement = reference.disagreement
        first, second = reference.original_outputs(), workload.original_outputs()
        if element := first_difference(workload.plan, first, second):
            warnings.append(race_warning(element))
            disagreement = reference.disagreement_in_race(first, second) or disagreement
        return OriginalStudy(
            warnings=tuple(warnings),
            disagreement=disagreement,
            huge_elements=reference.scorer.huge_elements,
            not_widened=reference.not_widened,
        )


class InputSets:
    """The campaign's own inputs and the other sets, each with its reference. The caller holds the device's lock.

    A `reference_crash` says how the default reference has ended an earlier child.
    """

    def __init__(
        self,
        problem: Problem,
        device: OpenDevice,
        builds: Builds,
        scratch: Path,
        channel: Channel,
        reference_crash: str | None,
    ) -> None:
        self._problem = problem
        self._device = device
        self._builds = builds
        self._scratch = scratch
        self._channel = channel
        self._others: dict[int, InputSet] = {}
        workload = self._workload(problem, scratch)
        original = workload.original
        self.build_seconds = builds.last_seconds  # of the original
        bounds = BoundsFindings(workload)
        with workload.required("the original"):
            original.buffers.use_inputs_in_place(workload.run_original)
        self.own = InputSet(workload, bounds, WorkloadReference(workload, None, reference_crash))

    @contextmanager
    def using(self, case: int | None, reference_crash: str | None = None) -> Iterator[InputSet]:
        """Large sets take turns on the device."""
        if case is None:
            yield self.own
            return
        inputs = self._others.get(case) or self._new(case, reference_crash)
        try:
            yield inputs
        finally:
            if case not in self._others:
                inputs.workload.memory.leave_device()

    def _new(self, case: int, reference_crash: str | None) -> InputSet:
        other_inputs, problem = self._problem.cases[case]
        if self.own.workload.memory.is_large:
            self.own.workload.memory.leave_device()
        replacement = self.own.reference.disagreement if self.own.reference.is_original else None
        with within(other_inputs.place):
            workload = self._workload(problem, self._scratch / f"case-{case}")
            if workload.has_default_timeout:
                workload.memory.least_timeout = self.own.workload.memory.least_timeout
            bounds = BoundsFindings(workload, self.own.bounds)
            inputs = InputSet(workload, bounds, WorkloadReference(workload, replacement, reference_crash))
        kept_bytes = sum(kept.workload.plan.buffer_bytes for kept in (inputs, *self._others.values()))
        if kept_bytes <= _KEPT_BYTES and not self.own.workload.memory.is_large:
            self._others[case] = inputs
        return inputs

    def _workload(self, problem: Problem, folder: Path) -> Workload:
        workload = Workload(problem, self._problem.space, self._device, self._builds, folder, self._channel)
        variants = [workload.space.original]
        if self._device.capabilities.double:
            variants.append(workload.reference_variant)
        self._builds.prepare(map(workload.weave, variants), self._channel)
        return workload
