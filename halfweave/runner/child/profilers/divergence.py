"""Run the instrumented original, for the divergence of its loops and branches."""

import time
from contextlib import suppress

import numpy as np

from halfweave.backends.context import Argument
from halfweave.campaign.walk import Call
from halfweave.core.arrays import Array
from halfweave.measure.divergence import Divergence, of_branch, of_loop
from halfweave.problem.problem import Problem
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import SAMPLE_SECONDS, Executable, StopPass
from halfweave.runner.child.execution.memory import Memory
from halfweave.transforms.instruments.divergence import HEAD, VISITS, Profiling
from halfweave.transforms.stragglers.controls import Controls
from halfweave.transforms.woven_variant import WovenVariant

_MOST_RECORDS, _MOST_WARPS = 2**22, 4096  # in one launch
_LAUNCHES = 4  # of each kernel, that are recorded


class DivergenceProfiler(Executable):
    def __init__(
        self, problem: Problem, builds: Builds, memory: Memory, channel: Channel, original: Executable
    ) -> None:
        """`original` has made a pass."""
        self._controls = problem.kernels.analysis(Controls).named
        self._expected_kernels = set(original.launches)
        capabilities, controls = memory.device.capabilities, list(self._controls.values())
        texts = tuple(Profiling(program, controls, capabilities).woven() for program in problem.sources.programs)
        woven = problem.weave(problem.space.original, capabilities)
        label = "the original with divergence counters"
        super().__init__(label, woven, problem.plan, builds, memory, channel, WovenVariant(texts, is_instrumented=True))

        self._lanes = next(iter(self._kernels.values())).lanes
        records_per_warp = self._lanes * len(controls) * VISITS
        warps = min(max(_MOST_RECORDS // records_per_warp, 1), _MOST_WARPS)
        self._blank = np.zeros(HEAD + warps * records_per_warp, np.int32)
        self._blank[:HEAD] = self._lanes, warps
        self._records = self._context.allocate(self._blank.nbytes)
        # For each control, a row for each time that a warp came to it, with a column for each lane.
        self._visits: dict[str, list[Array]] = {name: [] for name in self._controls}

    def divergence(self) -> list[Divergence]:
        with suppress(StopPass):
            self.run()
        profiles = []
        for name, control in self._controls.items():
            line = control.routine.program.text.line_at(control.term.span.start)
            place = Divergence(name=name, file=line.file, line=line.number, lanes=self._lanes)
            visits = np.concatenate(self._visits[name])
            if control.is_loop:
                profiles.append(of_loop(place, visits))
            else:
                profiles.append(of_branch(place, visits, has_else=len(control.term.parts) == 3))
        return profiles

    def _launch(self, call: Call) -> None:
        if self._has_seen_enough():
            raise StopPass
        if self.launches[call.kernel] >= _LAUNCHES:
            super()._launch(call)
            return
        self._context.write(self._records, self._blank)
        super()._launch(call)
        records = np.empty_like(self._blank)
        self._context.read(self._records, records)
        by_control = records[HEAD:].reshape(-1, self._lanes, len(self._controls), VISITS).transpose(2, 0, 3, 1)
        for visits, new_visits in zip(self._visits.values(), by_control, strict=True):
            visits.append(new_visits[new_visits.any(2)])

    def _has_seen_enough(self) -> bool:
        if not self.launches.keys() >= self._expected_kernels:
            return False
        return time.monotonic() - self._started > SAMPLE_SECONDS or min(self.launches.values()) >= _LAUNCHES

    def _arguments(self, call: Call) -> list[Argument]:
        return [self._records, *super()._arguments(call)]
