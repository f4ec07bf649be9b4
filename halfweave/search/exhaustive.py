"""Measure every variant of the space."""

from collections.abc import Iterator
from itertools import product

from ..formats import FLOAT
from ..results import History, Stopped
from ..space import Space, Variant
from .strategy import Strategy


def every_variant(space: Space) -> Iterator[Variant]:
    for formats in product(*space.dimensions.values()):
        for arithmetic in space.arithmetics or (FLOAT,):
            yield space.at(formats, arithmetic)


class Exhaustive(Strategy):
    _remaining: Iterator[Variant] | None = None
    _next: Variant | None = None

    def explore(self, space: Space, history: History, seconds: float, seed: int) -> Variant | Stopped:
        # A history only grows, so there is no need to walk past the same variants again.
        self._remaining = self._remaining or every_variant(space)
        if self._next is None or self._next in history:
            self._next = next((variant for variant in self._remaining if variant not in history), None)
        return self._next or "exhausted"
