"""Where buffers take turns from one iteration to the next, give each iteration the same names, and swap after it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from .repeats import Repeats
from .steps import Buffer, Step, SwapForm

_LONGEST_ITERATION = 64  # steps
_FEWEST_ITERATIONS = 3

Successors = dict[Buffer, Buffer]  # what takes each buffer's place in the next iteration


class Swaps:
    """In the new steps, a `Buffer` stands for its name, and no longer for its memory."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps: list[Step] = []
        self._name_of: dict[Buffer, Buffer] = {}
        self._given = steps
        self._repeats = Repeats(step.form for step in steps)
        position = 0
        while position < len(steps):
            position += self._add_loop_or_step(position)

    def name_of(self, memory: Buffer) -> Buffer:
        """The name that it has after the steps so far."""
        return self._name_of.get(memory, memory)

    def _add_loop_or_step(self, start: int) -> int:
        """Tell how many steps that has taken."""
        for period in self._repeats.periods(start, _LONGEST_ITERATION):
            successors = self._successors(start, period)
            if successors is None:
                continue
            cycles = list(_cycles(successors))
            if not cycles:
                break
            count = self._count(
                start, period, {old: new for cycle in cycles for old, new in pairwise(cycle + cycle[:1])}
            )
            # Buffers that are each used for a while, and then no more, do not take turns.
            if count >= max(_FEWEST_ITERATIONS, *(len(cycle) + 1 for cycle in cycles)):
                names = [list(map(self.name_of, cycle)) for cycle in cycles]
                for iteration in range(count):
                    self._add(self._given[start + iteration * period : start + (iteration + 1) * period])
                    self._swap(names)
                return count * period
        self._add(self._given[start : start + 1])
        return 1

    def _pairs(self, start: int, period: int) -> Iterator[tuple[Buffer, Buffer]]:
        for position in range(start, start + period):
            yield from zip(self._given[position].buffers, self._given[position + period].buffers, strict=True)

    def _successors(self, start: int, period: int) -> Successors | None:
        successors: Successors = {}
        for old, new in self._pairs(start, period):
            is_alike = (old.layout, old.shape, old.image) == (new.layout, new.shape, new.image)
            if successors.setdefault(old, new) is not new or not is_alike:
                return None
        return successors if len(set(successors.values())) == len(successors) else None

    def _count(self, start: int, period: int, successors: Successors) -> int:
        count = 1
        while self._repeats.is_repeat(start, start + count * period, period):
            if any(
                successors.get(old, old) is not new for old, new in self._pairs(start + (count - 1) * period, period)
            ):
                break
            count += 1
        return count

    def _add(self, steps: Sequence[Step]) -> None:
        self.steps += [step._replace(buffers=tuple(map(self.name_of, step.buffers))) for step in steps]

    def _swap(self, cycles: Sequence[Sequence[Buffer]]) -> None:
        for names in cycles:
            for first, second in pairwise(names):
                self.steps.append(Step(SwapForm(), (first, second)))
                memory_of = {name: memory for memory, name in self._name_of.items()}
                self._name_of[memory_of.get(first, first)] = second
                self._name_of[memory_of.get(second, second)] = first


def _cycles(successors: Successors) -> Iterator[list[Buffer]]:
    """A buffer that has no successor is taken to be followed by the one that has no predecessor."""
    followers = set(successors.values())
    seen: set[Buffer] = set()
    for first in sorted(successors, key=lambda buffer: buffer in followers):
        if first in seen:
            continue
        cycle = [first]
        while (following := successors.get(cycle[-1], first)) is not first:
            cycle.append(following)
        if len(cycle) > 1:
            yield cycle
        seen.update(cycle)
