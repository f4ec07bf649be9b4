"""Run the instrumented original, for the divergence of its loops and branches."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
import pyopencl as cl

from halfweave.campaign.walk import Call
from halfweave.core.arrays import Array
from halfweave.measure.divergence import Divergence, of_branch, of_loop
from halfweave.problem.problem import Problem
from halfweave.transforms.instruments.divergence import HEAD, VISITS, Profiling
from halfweave.transforms.stragglers.controls import Controls
from halfweave.transforms.woven_variant import WovenVariant

from .builds import Builds
from .channel import Channel
from .execution import ENOUGH_SECONDS, Enough, Executable
from .memory import Memory

_NOTES, _MOST_LANE_GROUPS = 2**22, 4096  # for one launch
_LAUNCHES = 4  # of each kernel


class Lockstep(Executable):
    def __init__(
        self, problem: Problem, builds: Builds, memory: Memory, channel: Channel, original: Executable
    ) -> None:
        """`original` has made a pass."""
        self._controls, self._expected = problem.kernels.analysis(Controls).named, set(original.launches)
        capabilities, controls = memory.device.capabilities, list(self._controls.values())
        texts = tuple(Profiling(program, controls, capabilities).woven() for program in problem.sources.programs)
        noting = WovenVariant(texts, is_instrumented=True)
        woven = problem.weave(problem.space.original, capabilities)
        super().__init__("the original with its divergence noted", woven, problem.plan, builds, memory, channel, noting)
        self._lanes = lanes = memory.device.lanes(next(iter(self._kernels.values())))
        groups = min(max(_NOTES // (lanes * len(controls) * VISITS), 1), _MOST_LANE_GROUPS)
        self._blank = np.zeros(HEAD + groups * lanes * len(controls) * VISITS, np.int32)
        self._blank[:HEAD] = lanes, groups
        self._notes = cl.Buffer(memory.device.context, cl.mem_flags.READ_WRITE, self._blank.nbytes)
        self._rows: dict[str, list[Array]] = {name: [] for name in self._controls}

    def divergence(self) -> list[Divergence]:
        with suppress(Enough):
            self.run()
        found = []
        for name, control in self._controls.items():
            line = control.routine.program.text.line_at(control.term.span.start)
            where = Divergence(name=name, file=line.file, line=line.number, lanes=self._lanes)
            notes = np.concatenate(self._rows[name])
            has_else = len(control.term.parts) == 3
            found.append(of_loop(where, notes) if control.is_loop else of_branch(where, notes, has_else=has_else))
        return found

    def _launch(self, call: Call) -> None:
        if self.launches.keys() >= self._expected and (
            time.monotonic() - self._started > ENOUGH_SECONDS or min(self.launches.values()) >= _LAUNCHES
        ):
            raise Enough
        if self.launches[call.kernel] >= _LAUNCHES:
            return super()._launch(call)
        cl.enqueue_copy(self._device.queue, self._notes, self._blank)
        super()._launch(call)
        cl.enqueue_copy(self._device.queue, notes := np.empty_like(self._blank), self._notes)
        by_slot = notes[HEAD:].reshape(-1, self._lanes, len(self._controls), VISITS).transpose(2, 0, 3, 1)
        for rows, own in zip(self._rows.values(), by_slot, strict=True):
            rows.append(own[own.any(2)])
        return None

    def _arguments(self, call: Call) -> list[Any]:
        return [self._notes, *super()._arguments(call)]
