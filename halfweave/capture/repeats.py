"""Find where a sequence repeats itself."""

from collections.abc import Hashable, Iterable, Iterator

_MOST_TRIED = 16  # periods, at each position


class Repeats:
    def __init__(self, keys: Iterable[Hashable]) -> None:
        numbers: dict[Hashable, int] = {}
        self._keys = [numbers.setdefault(key, len(numbers)) for key in keys]
        self._next = [0] * len(self._keys)  # where each key comes again
        later: dict[int, int] = {}
        for position in reversed(range(len(self._keys))):
            self._next[position] = later.get(self._keys[position], len(self._keys))
            later[self._keys[position]] = position

    def periods(self, start: int, longest: int) -> Iterator[int]:
        """The lengths of blocks that start here and come again at once, the shortest first."""
        keys, position = self._keys, start
        for _ in range(_MOST_TRIED):
            position = self._next[position]
            period = position - start
            if period > longest or position + period > len(keys):
                return
            if keys[position - 1] == keys[position + period - 1] and self.is_repeat(start, position, period):
                yield period

    def is_repeat(self, start: int, other: int, period: int) -> bool:
        return self._keys[start : start + period] == self._keys[other : other + period]

    def count(self, start: int, period: int) -> int:
        count = 1
        while self.is_repeat(start, start + count * period, period):
            count += 1
        return count
