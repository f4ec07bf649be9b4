"""Bit-vector dataflow analysis. A set of loops or branches is an integer, so one pass answers for all of them."""

import heapq
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import accumulate
from operator import or_

from halfweave.source.text import Span

EVERY = -1  # has all bits set

Arrows = Mapping[Hashable, list[tuple[Hashable, int]]]  # from each node: a target, and the bits that get there


def members(bits: int) -> Iterator[int]:
    """Yield the numbers of the bits that are set, the lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class Regions:
    """Spans that each have a bit."""

    def __init__(self, spans: Iterable[Span], first_bit: int = 0) -> None:
        numbered = list(enumerate(spans, first_bit))
        starts = sorted((span.start, number) for number, span in numbered)
        ends = sorted((span.end, number) for number, span in numbered)
        self._starts = [offset for offset, _ in starts]
        self._ends = [offset for offset, _ in ends]
        # The bits of the first n spans to start, and to end.
        self._started = list(accumulate((1 << number for _, number in starts), or_, initial=0))
        self._ended = list(accumulate((1 << number for _, number in ends), or_, initial=0))
        self.every = self._started[-1]

    def holding(self, span: Span) -> int:
        return self._started[bisect_right(self._starts, span.start)] & ~self._ended[bisect_left(self._ends, span.end)]

    def ended_by(self, offset: int) -> int:
        return self._ended[bisect_right(self._ends, offset)]


def propagate(starts: Mapping[Hashable, int], arrows: Arrows) -> defaultdict[Hashable, int]:
    """Return the bits that get to each node."""
    bits = defaultdict(int, starts)
    order = _reverse_postorder(starts, arrows)
    rank = {node: position for position, node in enumerate(order)}
    changed, direction = {rank[node] for node in starts}, 1
    # Sweeps go forwards and backwards in turn, since aliases pass their bits both ways.
    while changed:
        sweep = sorted(direction * position for position in changed)
        while sweep:
            position = direction * heapq.heappop(sweep)
            changed.remove(position)
            for target, passing in arrows.get(order[position], ()):
                if new := bits[order[position]] & passing & ~bits[target]:
                    bits[target] |= new
                    if rank[target] not in changed and direction * rank[target] > direction * position:
                        heapq.heappush(sweep, direction * rank[target])
                    changed.add(rank[target])
        direction = -direction
    return bits


def _reverse_postorder(starts: Iterable[Hashable], arrows: Arrows) -> list[Hashable]:
    """Return what the starts lead to. Apart from cycles, each node comes before its targets."""
    finished: list[Hashable] = []
    seen: set[Hashable] = set()
    path: list[tuple[Hashable, Iterator[Hashable]]] = [(None, iter(starts))]
    while path:
        node, targets = path[-1]
        for target in targets:
            if target not in seen:
                seen.add(target)
                path.append((target, (following for following, _ in arrows.get(target, ()))))
                break
        else:
            finished.append(node)
            path.pop()
    return finished[:-1][::-1]
