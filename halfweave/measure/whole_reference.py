"""Score an output of any size, a chunk at a time, with its huge values apart from the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.chunks import spans_of

from .error import NonFinite, OutputComparison, Reference
from .magnitudes import Magnitudes
from .metrics import METRICS, metric_of
from .metrics.differences import Settings
from .spread import SpreadCounter

Figures = dict[str, float]  # by metric


class Scores(NamedTuple):
    """Each list has an entry for each group of values."""

    figures: list[Figures]
    worst: list[int | None]  # the flat position of the value that is furthest off


class _Group(NamedTuple):
    number: int
    members: Array | None  # among the chunk's finite values, unless it has all of them
    reference: Reference


class WholeReference:
    """One output of the reference. Its first axis counts elements."""

    def __init__(self, values: Array, declared: str, settings: Settings, *, keeps_chunks: bool = True) -> None:
        """Chunks that are kept take several times the output's memory, and save work for each variant."""
        self.values = values
        self.declared = declared
        self.magnitudes = Magnitudes(lambda: (chunk.magnitudes for _, chunk in self._chunks()))
        self._settings = settings
        self._keeps_chunks = keeps_chunks
        self._kept: dict[int, Reference] = {}  # by its first element
        self._kept_groups: dict[int, list[_Group]] = {}
        self._starts: Sequence[float] = ()
        self._of_groups = [self.magnitudes]

    def split_at(self, starts: Sequence[float]) -> None:
        """Score the values from each of these magnitudes on as a group of their own."""
        self._starts, self._kept_groups = starts, {}
        self._of_groups = [self.magnitudes.between(*limits) for limits in pairwise([0, *starts, math.inf])]
        if not starts:
            self._of_groups = [self.magnitudes]

    @property
    def huge_values(self) -> int:
        return sum(group.count for group in self._of_groups[1:])

    @property
    def left_out(self) -> int:
        """The number of values that are not finite."""
        return self.values.size - self.magnitudes.count

    def holds_for_all(self, values: Array, test: Callable[[OutputComparison], bool]) -> bool:
        return all(test(chunk.against(values[span])) for span, chunk in self._chunks(values))

    def score(self, values: Array, metrics: Sequence[str], by: str, spread: SpreadCounter | None = None) -> Scores:
        """`by` is the metric whose distance picks the worst value, and goes into the `spread`."""
        in_chunks: list[list[tuple[Figures, int]]] = [[] for _ in self._of_groups]
        worst: list[tuple[float, int | None]] = [(-1, None) for _ in self._of_groups]
        for span, comparison in self._comparisons(values):
            first, chunk = self._position_of(span), comparison.reference
            _, distances = comparison.distances(by)
            for number, members, reference in self._groups(span, chunk):
                own = comparison if members is None else OutputComparison(comparison.got[members], reference)
                in_chunks[number].append((own.figures(metrics), own.got.size))
                furthest = int(np.argmax(distances) if members is None else members[np.argmax(distances[members])])
                if distances[furthest] > worst[number][0]:
                    worst[number] = (distances[furthest], first + chunk.position_of(furthest))
            if spread:
                spread.add(first, distances, chunk.finite)
        return Scores([_combined(found, metrics) for found in in_chunks], [position for _, position in worst])

    def _comparisons(self, values: Array) -> Iterator[tuple[slice, OutputComparison]]:
        failure = None
        for span, chunk in self._chunks(values):
            try:
                comparison = chunk.against(values[span])
            except NonFinite as error:
                failure = failure or NonFinite(0, self._position_of(span) + error.index, error.got, error.wanted)
                failure.count += error.count
            else:
                if not failure:
                    yield span, comparison
        if failure:
            raise failure

    def _position_of(self, span: slice) -> int:
        return int(span.start * math.prod(self.values.shape[1:]))

    def _chunks(self, *others: Array) -> Iterator[tuple[slice, Reference]]:
        for span in spans_of(self.values, *others):
            chunk = self._kept.get(span.start)
            chunk = chunk or Reference(self.values[span], self.declared, self._settings, self.magnitudes)
            if self._keeps_chunks:
                self._kept[span.start] = chunk
            yield span, chunk

    def _groups(self, span: slice, chunk: Reference) -> list[_Group]:
        if not self._starts:
            return [_Group(0, None, chunk)] if chunk.values.size else []
        if span.start in self._kept_groups:
            return self._kept_groups[span.start]
        group_of = np.searchsorted(self._starts, chunk.magnitudes, side="right")
        groups = [
            _Group(number, members, Reference(chunk.values[members], self.declared, self._settings, whole))
            for number, whole in enumerate(self._of_groups)
            if (members := np.flatnonzero(group_of == number)).size
        ]
        if self._keeps_chunks:
            self._kept_groups[span.start] = groups
        return groups


def _combined(in_chunks: Sequence[tuple[Figures, int]], metrics: Sequence[str]) -> Figures:
    if not in_chunks:
        return {name: METRICS[name].perfect for name in metrics}
    counts = [count for _, count in in_chunks]
    return {name: metric_of(name).combined([figures[name] for figures, _ in in_chunks], counts) for name in metrics}
