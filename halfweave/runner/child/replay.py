"""Make a pass of the original, and compare it with what a captured program read back, at each point where it did."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from halfweave.campaign.walk import Action
from halfweave.core.arrays import Array
from halfweave.measure.error import NonFinite, Reference
from halfweave.measure.metrics.differences import Settings
from halfweave.measure.read_back import Difference, ReadBack
from halfweave.problem.problem import Problem
from halfweave.runner.messages import Replay, Replayed

from .channel import Channel
from .device import OpenDevice
from .execution.builds import Builds
from .execution.executable import Executable
from .execution.workload import Workload


def replay(problem: Problem, device: OpenDevice, channel: Channel, command: Replay) -> Replayed:
    with device.exclusive():
        workload = Workload(problem, problem.space, device, Builds(device.context), Path(command.scratch), channel)
        workload.memory.least_timeout = command.timeout
        with workload.required("the replay"):
            replayed = _ComparingPass(workload, command.reads, Path(command.file))
            replayed.run()
    found = replayed.differences
    return Replayed(
        different_reads=len({difference.read for difference in found}),
        first=found[0] if found else None,
        worst=max(found, key=_size_of, default=None),
        seconds=replayed.pass_seconds,
        longest_wait=replayed.longest_wait,
    )


def _size_of(difference: Difference) -> float:
    return math.inf if difference.nrmse is None else difference.nrmse


class _ComparingPass(Executable):
    def __init__(self, workload: Workload, reads: Sequence[ReadBack], file: Path) -> None:
        woven = workload.weave(workload.space.original)
        super().__init__("the replay", woven, workload.plan, workload.builds, workload.memory, workload.channel)
        self.is_open_ended = True
        self.differences: list[Difference] = []
        self.longest_wait = 0.0
        self._file = file
        self._actions = 0
        self._reads_after: dict[int, list[tuple[int, ReadBack]]] = defaultdict(list)
        for number, read in enumerate(reads):
            self._reads_after[read.after].append((number, read))

    def _drain(self) -> None:
        super()._drain()
        self.longest_wait = max(self.longest_wait, time.monotonic() - self._last_drain)

    def _act(self, action: Action) -> None:
        super()._act(action)
        self._actions += 1
        for number, read in self._reads_after.get(self._actions, ()):
            self._compare(number, read)

    def _compare(self, number: int, read: ReadBack) -> None:
        layout = self.buffers.layouts[read.buffer]
        got = self.buffers.read_elements(read.buffer, read.first, read.elements)
        if read.position is None:
            raw = np.zeros(read.elements * layout.size, np.uint8)
        else:
            raw = np.fromfile(self._file, np.uint8, read.elements * layout.size, offset=read.position)
        for leaf, wanted in zip(layout.leaves, layout.unpack(raw).values(), strict=True):
            values = got[leaf.path]
            differs = (values != wanted) & ((values == values) | (wanted == wanted))  # any two NaNs are alike
            if differs.any():
                index = np.unravel_index(np.argmax(differs), differs.shape)
                difference = Difference(
                    read=number,
                    field=".".join(leaf.path),
                    element=read.first + int(index[0]),
                    got=str(values[index]),
                    wanted=str(wanted[index]),
                    values=int(differs.sum()),
                    nrmse=_nrmse(values, wanted, leaf.base),
                )
                self.differences.append(difference)


def _nrmse(got: Array, wanted: Array, declared: str) -> float | None:
    try:
        return Reference(wanted, declared, Settings()).against(got).figures(["nrmse"])["nrmse"]
    except NonFinite:
        return None
