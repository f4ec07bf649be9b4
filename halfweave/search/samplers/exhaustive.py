"""The strategy that measures every variant of the space."""

from collections.abc import Sequence

from halfweave.core.variants import Variant
from halfweave.problem.summary import Setup
from halfweave.results.history import History

from .sampler import Sampler, unmeasured


class Exhaustive(Sampler):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # A history only grows, so there is no need to walk past the same variants again.
        self._remaining = self.space.variants()
        self._next: list[Variant] = []

    def sample(self, history: History, count: int) -> Sequence[Variant]:
        self._next = [variant for variant in self._next if variant not in history]
        if len(self._next) < count:
            self._next += unmeasured(self._remaining, history, count - len(self._next))
        return self._next
