"""Time whole passes of a long campaign by letting them take turns, a piece at a time.

A machine's speed drifts within seconds, so whole passes one after the other would need many rounds. In turns, a single
pass of each gives many pairs, and still every launch is timed, on the data that the variant itself has led to.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from halfweave.campaign.parts import dimension_to_divide, step_of
from halfweave.campaign.walk import Call
from halfweave.measure.timing import TURN_SECONDS
from halfweave.problem.problem import Problem
from halfweave.runner.child.execution.buffers import Saved
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.pass_record import Done, PassRecord
from halfweave.source.dependence.effects import Effects

_MOST_TURNS = 24

Run = Callable[[], float]


class Division(NamedTuple):
    """How a campaign's passes are divided into turns."""

    turns: int
    whole: PassRecord  # of the original
    can_be_sliced: Mapping[str, Collection[int]]  # by kernel, the dimensions in which a launch can be

    @classmethod
    def of(cls, problem: Problem, whole: PassRecord) -> "Division":
        if any(program.program_scope for program in problem.sources.programs):
            return cls(1, whole, {})  # those variables are not saved between turns
        turns = min(max(int(whole.device_seconds / TURN_SECONDS), 1), _MOST_TURNS)
        division = cls(turns, whole, {kernel: _sliced_dimensions(problem, kernel) for kernel in problem.plan.kernels})
        longest = max(seconds for _, seconds in division._pieces(whole.actions))
        return division._replace(turns=max(min(turns, round(whole.device_seconds / max(longest, 1e-9))), 1))

    def for_fastest(self, seconds: float) -> "Division":
        """With fewer turns, if a pass that takes only these seconds would have too short ones."""
        return self._replace(turns=max(min(self.turns, int(seconds / TURN_SECONDS)), 1))

    def divide(self, actions: Sequence[Done]) -> list[list[Done]]:
        """Turns that would take the original about equally long."""
        pieces = list(self._pieces(actions))
        turn_seconds = max(sum(seconds for _, seconds in pieces), 1e-9) / self.turns
        turns: list[list[Done]] = [[] for _ in range(self.turns)]
        so_far = 0.0
        for action, seconds in pieces:
            turns[min(int((so_far + seconds / 2) / turn_seconds), self.turns - 1)].append(action)
            so_far += seconds
        return turns

    def _pieces(self, actions: Sequence[Done]) -> Iterator[tuple[Done, float]]:
        """The actions, with launches that are longer than a turn in slices, and what each would take the original."""
        whole = self.whole
        for action in actions:
            if not isinstance(action, Call) or action.place not in whole.work_items:
                yield action, 0
                continue
            for_an_item = whole.seconds[action.place] / whole.work_items[action.place]
            count = round(for_an_item * math.prod(action.global_) * self.turns / whole.device_seconds)
            for piece in self._slices(action, count):
                yield piece, for_an_item * math.prod(piece.global_)

    def _slices(self, call: Call, count: int) -> Iterator[Call]:
        dimension = dimension_to_divide(call.global_, call.local)
        size, step = call.global_[dimension], step_of(dimension, call.local)
        count = min(count, size // step)
        # With no `local`, a driver picks groups that divide the size, and has to be able to pick the same.
        is_regular = call.local is not None or size % step == 0
        if count <= 1 or not is_regular or dimension not in self.can_be_sliced.get(call.kernel, ()):
            yield call
            return
        starts = [number * (size // step) // count * step for number in range(count)]
        axes = range(len(call.global_))
        offset = call.offset or (0,) * len(axes)
        for start, end in zip(starts, [*starts[1:], size], strict=True):
            yield call._replace(
                global_=tuple(end - start if axis == dimension else call.global_[axis] for axis in axes),
                offset=tuple(offset[axis] + (start if axis == dimension else 0) for axis in axes),
            )


def _sliced_dimensions(problem: Problem, kernel: str) -> set[int]:
    """The dimensions in which the kernel cannot tell a slice with an offset from the whole launch."""
    dimensions = {0, 1, 2}
    has_local = all(launch.local for launch in problem.plan.launches if launch.kernel == kernel)
    for program in problem.sources.programs:
        for summary in program.reached_from(program.kernels.keys() & {kernel}):
            function = program.tree.function(summary.name)
            if function is None or program.doubts or Effects(function.terms()).has_assembly:
                return set()
            for call in (term for term in function.body.walk() if term.kind == "call"):
                builtin = program.frontend.builtin(call.name)
                if builtin.depends_on_slices or (builtin.depends_on_groups and not has_local):
                    if call.value is None:
                        return set()
                    dimensions.discard(int(call.value))
    return dimensions


class PassInTurns:
    """One variant's whole passes. Each call of `take_turn` goes on where the last one ended."""

    def __init__(self, executable: Executable, whole: PassRecord, division: Division) -> None:
        """`whole` is of a pass that it has made."""
        self._executable = executable.on(None)
        self._turns = division.divide(whole.actions)
        self._taken = 0
        self._saved: Saved | None = None
        self._seconds: Counter[str] = Counter()

    @property
    def kernel_seconds(self) -> dict[str, float]:
        """Of one pass."""
        return {kernel: seconds * len(self._turns) / self._taken for kernel, seconds in self._seconds.items()}

    def take_turn(self, steady: Callable[[Run], Run]) -> float:
        """The turn's time, multiplied by the number of turns in a pass. `steady` repeats one that is disturbed."""
        number = self._taken % len(self._turns)
        seconds = steady(partial(self._run, number))()
        self._seconds.update(self._executable.kernel_seconds)
        self._taken += 1
        if number + 1 < len(self._turns):
            self._saved = self._executable.buffers.save(self._saved)
        return seconds * len(self._turns)

    def _run(self, number: int) -> float:
        executable = self._executable
        if len(self._turns) == 1:
            return executable.run()
        return executable.replay(self._turns[number], self._saved if number else None)
