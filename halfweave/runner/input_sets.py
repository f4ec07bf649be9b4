"""A campaign's own inputs and its other ones, each with the original checked and the reference settled."""

from pathlib import Path
from typing import Any, NamedTuple

from halfweave.core.errors import within
from halfweave.problem.problem import Problem

from .bench import Bench
from .bounds_findings import BoundsFindings
from .builds import Builds
from .channel import Channel
from .device import OpenDevice
from .execution import Executable
from .races import first_difference, race_warning
from .reference import Reference

_KEPT_BYTES = 2**27  # of other inputs, as declared, that stay on the device from one check to the next


class InputSet(NamedTuple):
    bench: Bench
    bounds: BoundsFindings
    reference: Reference


class InputSets:
    """The caller holds the device's lock. A `lost_reference` says how that one has ended an earlier runner."""

    def __init__(
        self,
        problem: Problem,
        device: OpenDevice,
        builds: Builds,
        scratch: Path,
        channel: Channel,
        lost_reference: str | None,
    ) -> None:
        self._problem, self._device, self._builds = problem, device, builds
        self._scratch, self._channel = scratch, channel
        self._others: dict[int, InputSet] = {}
        bench = self._bench(problem, scratch)
        with bench.needed("the original"):
            self.original: Executable = bench.executable(problem.space.original, "the original", channel)
        self.build_seconds = builds.last_seconds  # of the original
        bounds = BoundsFindings(bench)
        with bench.needed("the original"):
            self.original.buffers.spare_copies(self.original.run)
        self.own = InputSet(bench, bounds, Reference(bench, None, lost_reference))

    def at(self, case: int | None, lost_reference: str | None = None) -> InputSet:
        if case is None:
            return self.own
        if case in self._others:
            return self._others[case]
        other, problem = self._problem.cases[case]
        replacement = self.own.reference.disagreement if self.own.reference.is_original else None
        with within(other.place):
            bench = self._bench(problem, self._scratch / f"case-{case}")
            inputs = InputSet(bench, BoundsFindings(bench), Reference(bench, replacement, lost_reference))
        inputs.reference.forget_original()
        if sum(kept.bench.plan.buffer_bytes for kept in (inputs, *self._others.values())) <= _KEPT_BYTES:
            self._others[case] = inputs
        return inputs

    def findings(self) -> dict[str, Any]:
        """About the original and its reference, on the campaign's own inputs."""
        bench, bounds, reference = self.own
        warnings, disagreement = [*bounds.warnings, *reference.scorer.warnings()], reference.disagreement
        first, second = reference.original_outputs(), bench.original_outputs()
        if element := first_difference(bench.plan, first, second):
            warnings.append(race_warning(element))
            disagreement = reference.disagreement_in_race(first, second) or disagreement
        reference.forget_original()
        return {
            "warnings": warnings,
            "disagreement": disagreement and disagreement.model_dump(),
            "huge_elements": reference.scorer.huge_elements,
        }

    def _bench(self, problem: Problem, folder: Path) -> Bench:
        bench = Bench(problem, self._problem.space, self._device, self._builds, folder, self._channel)
        self._builds.prepare(map(bench.weave, (bench.space.original, bench.wide)), self._channel)
        return bench
