"""Measure every variant of the space."""

from collections.abc import Iterator, Sequence

from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.history import History

from .strategy import Strategy, unmeasured


class Exhaustive(Strategy):
    _remaining: Iterator[Variant] | None = None
    _next: Sequence[Variant] = ()

    def explore(self, space: Space, history: History, count: int, seed: int) -> Sequence[Variant]:
        # A history only grows, so there is no need to walk past the same variants again.
        self._remaining = self._remaining or space.variants()
        self._next = [variant for variant in self._next if variant not in history]
        if len(self._next) < count:
            self._next += unmeasured(self._remaining, space, history, count - len(self._next))
        return self._next
