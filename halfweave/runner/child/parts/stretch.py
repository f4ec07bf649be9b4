"""A short stretch that is timed in a long pass's place: each step's time in it, weighted by that step's work."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from halfweave.campaign.parts import Part
from halfweave.campaign.walk import Call
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.pass_record import PassRecord

_RUNS_FOR_WEIGHTS = 3
_SHORTEST = 0.008  # seconds on the device. Caches take some milliseconds to settle, so a fast variant runs further.


class TimedPart(NamedTuple):
    """A part, and by place how many of its first launches only warm the caches."""

    part: Part
    warm_up: Mapping[str, int]

    @classmethod
    def of(cls, part: Part, record: PassRecord) -> "TimedPart":
        return cls(part, {place: count // 2 for place, count in record.launches.items()})

    def of_executable(self, executable: Executable) -> Executable:
        short = executable.on(self.part)
        short.warm_up = self.warm_up
        return short


class Weights(NamedTuple):
    """From the original, by place."""

    whole: PassRecord
    # How much longer a work-item takes in the whole pass than in the stretch, as where the launches shrink.
    corrections: Mapping[str, float]
    host_seconds: float  # of one run of the stretch

    @classmethod
    def of(cls, original: Executable, part: TimedPart, whole: PassRecord) -> "Weights":
        trial = part.of_executable(original)
        records = []
        for _ in range(_RUNS_FOR_WEIGHTS):
            trial.run()
            records.append(trial.record)
        corrections = {}
        for place, items in _timed_items(trial).items():
            seconds = statistics.median(record.seconds[place] for record in records)
            if seconds and place in whole.work_items:
                corrections[place] = whole.seconds[place] / whole.work_items[place] * items / seconds
        return cls(whole, corrections, trial.pass_seconds)


class Stretch:
    """It is timed as an `Executable` is, and gives what a whole pass would take."""

    def __init__(
        self, executable: Executable, parts: Sequence[TimedPart], weights: Weights, work_items: Mapping[str, int]
    ) -> None:
        """Each of the `parts` is longer than the one before. `work_items` are those of a whole pass."""
        self._whole = executable
        self._executable = parts[0].of_executable(executable)
        self._longer = list(parts[1:])
        self._weights = weights
        self._work_items = work_items
        self.buffers = executable.buffers
        self.kernel_seconds: dict[str, float] = {}

    @property
    def pass_seconds(self) -> float:
        return self._executable.pass_seconds or self._weights.host_seconds

    @property
    def share_of_pass(self) -> float:
        """Of its time on the device, with the launches that only warm up."""
        record = self._executable.record
        seconds = self._seconds_of_pass()
        done = sum(
            seconds[place] * items / self._work_items[place]
            for place, items in record.work_items.items()
            if place in seconds
        )
        return done / sum(seconds.values())

    def run(self) -> float:
        # Half of a run is timed.
        while 2 * self._executable.run() < _SHORTEST and self._longer:
            self._executable = self._longer.pop(0).of_executable(self._whole)
        self._longer = []  # all of its samples are alike
        seconds = self._seconds_of_pass()
        self.kernel_seconds = self._executable.record.by_kernel(seconds)
        return max(sum(seconds.values()), 1e-9)

    def _seconds_of_pass(self) -> dict[str, float]:
        """By place. A step that the stretch lacks is taken to be as fast as in the original."""
        whole, corrections = self._weights.whole, self._weights.corrections
        record, timed = self._executable.record, _timed_items(self._executable)
        seconds = {}
        for place, items in self._work_items.items():
            if timed[place]:
                seconds[place] = record.seconds[place] / timed[place] * items * corrections.get(place, 1)
            elif place in whole.work_items:
                seconds[place] = whole.seconds[place] / whole.work_items[place] * items
        return seconds


def _timed_items(executable: Executable) -> Counter[str]:
    """By place, the work-items of its last run without those of the launches that only warm up."""
    items = executable.record.work_items.copy()
    waiting = Counter(executable.warm_up)
    for action in executable.record.actions:
        if isinstance(action, Call) and waiting[action.place]:
            waiting[action.place] -= 1
            items[action.place] -= prod(action.global_)
    return +items
