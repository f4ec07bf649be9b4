"""The default strategy: likely winners first, then the whole space if it fits, or else the front's neighbours."""

import math
import random
from collections.abc import Iterator, Mapping
from itertools import chain

from ..formats import FLOAT, FORMATS, HALF, widest_first, width
from ..results import History, Measurement, Stopped
from ..space import Space, Variant
from .exhaustive import every_variant
from .strategy import Strategy, costs

Dimension = tuple[str, ...]


class Auto(Strategy):
    def explore(self, space: Space, history: History, seconds: float, seed: int) -> Variant | Stopped:
        moves = _Moves(space, history, self.native_half)
        worked = sum(one.cost for one in history.latest.values())
        count = space.size * max(len(space.arithmetics), 1)
        fits = count <= 0.5 * (worked + seconds) / costs(history)[0]
        stages = [moves.uniform(), moves.twins(), moves.singles(), moves.ladders()]
        stages += [every_variant(space)] * fits + [moves.neighbours(seed)]
        found = next(
            (variant for variant in chain(*stages) if variant not in history and not _idle(variant, space)), None
        )
        if found:
            return found
        whole = count <= len(history.latest) and all(variant in history for variant in every_variant(space))
        return "exhausted" if whole else "converged"


def _idle(variant: Variant, space: Space) -> bool:
    """Half arithmetic with no half value is a copy of another variant."""
    return variant.arithmetic == HALF and HALF not in variant.formats.values() and not space.arithmetics


def _nearest(choices: tuple[str, ...], format_: str) -> str:
    """The format itself, or else the narrowest choice that is wider, or else the widest."""
    return next(
        (choice for choice in (format_, *choices[::-1]) if choice in choices and width(choice) >= width(format_)),
        choices[0],
    )


class _Moves:
    """Ways to get candidates. All are lazy, so each sees the measurements of those before it."""

    def __init__(self, space: Space, history: History, native_half: bool) -> None:
        self._space = space
        self._history = history
        self._arithmetics = space.arithmetics or ((FLOAT, HALF) if native_half else (FLOAT,))
        declared = space.original.formats
        start = (_nearest(choices, declared[names[0]]) for names, choices in space.dimensions.items())
        self._start = space.at(start, self._arithmetics[0])
        in_memory = {site.name for site in space.sites if site.buffers}
        free = [names for names, choices in space.dimensions.items() if len(choices) > 1]
        self._buffers = [names for names in free if not in_memory.isdisjoint(names)]
        self._others = [names for names in free if in_memory.isdisjoint(names)]
        self._formats = widest_first({choice for names in free for choice in space.dimensions[names]})

    def _with(self, variant: Variant, formats: Mapping[Dimension, str]) -> Variant:
        choices = self._space.dimensions
        return variant.with_formats(
            {name: _nearest(choices[names], to) for names, to in formats.items() for name in names}
        )

    def uniform(self) -> Iterator[Variant]:
        """One format for the buffers and one for the rest, which is what people try by hand."""
        yield self._start
        order = list(FORMATS)
        pairs = [(stored, rest) for stored in self._formats for rest in self._formats if width(rest) >= width(stored)]
        for stored, rest in sorted(pairs, key=lambda pair: (pair[1] != FLOAT, order.index(pair[0]))):
            yield self._with(self._start, dict.fromkeys(self._buffers, stored) | dict.fromkeys(self._others, rest))

    def twins(self) -> Iterator[Variant]:
        """Private sums and half arithmetic, for the variants that lead so far."""
        leaders = self._leaders()
        sums = [sum_ for sum_ in self._space.sums if sum_.choices]
        if sums:
            # A narrow buffer that fails as an accumulator is just where a private sum helps.
            for variant in [*self.uniform(), *(one.variant for one in leaders)]:
                for format_ in widest_first({choice for sum_ in sums for choice in sum_.choices}):
                    parameters = {sum_.name: _nearest(sum_.choices, format_) for sum_ in sums}
                    yield variant.model_copy(update={"parameters": parameters})
        measured = (self._history.latest[variant.key] for variant in self.uniform() if variant in self._history)
        for one in chain(measured, leaders):
            if one.half_operations and one.status == "ok":
                yield from (one.variant.model_copy(update={"arithmetic": kind}) for kind in self._arithmetics)

    def _single(self, names: Dimension, format_: str) -> Variant:
        return self._with(self._start, {names: format_})

    def singles(self) -> Iterator[Variant]:
        """Each site alone in its narrowest format tells how much it matters."""
        for names in [*self._buffers, *self._others]:
            yield self._single(names, self._space.dimensions[names][-1])
            if names in self._buffers and len(self._others) > 8:
                yield from self._ladders(self._buffers)

    def ladders(self) -> Iterator[Variant]:
        return self._ladders([*self._buffers, *self._others])

    def _ladders(self, dimensions: list[Dimension]) -> Iterator[Variant]:
        """Rounding errors roughly add, so narrowing the most harmless sites first traces out a front."""
        history, harm = self._history, {}
        for names in dimensions:
            single = history.latest.get(self._single(names, self._space.dimensions[names][-1]).key)
            if single is None:
                return
            harm[names] = history.loss(single)
        order = sorted(dimensions, key=lambda names: harm[names])
        stride = math.ceil(len(order) / 8) or 1
        for wide, narrow in zip(self._formats[-2::-1], self._formats[::-1], strict=False):
            base = self._with(self._start, dict.fromkeys([*self._buffers, *self._others], wide))
            for count in range(stride, len(order), stride):
                yield self._with(base, dict.fromkeys(order[:count], narrow))

    def _leaders(self) -> list[Measurement]:
        """The front without the members that only noise keeps there, the best first."""
        history, leaders = self._history, []
        fastest = 0.0
        for one in history.front:
            if one.speedup and not one.emulated and one.gain > 1.05 * fastest:
                leaders.append(one)
                fastest = one.gain
        leaders.sort(
            key=lambda one: (
                not history.within_budget(one),
                -one.gain * (1 if history.within_budget(one) else -1),
            )
        )
        return [*([history.best] if history.best else []), *leaders]

    def neighbours(self, seed: int) -> Iterator[Variant]:
        """The leaders, each with one site changed."""
        others = random.Random(seed).sample(self._others, len(self._others))
        for leader in self._leaders():
            inside = self._with(leader.variant, {names: leader.formats[names[0]] for names in self._space.dimensions})
            if inside.arithmetic not in self._arithmetics:
                inside = inside.model_copy(update={"arithmetic": self._arithmetics[0]})
            for names in [*self._buffers, *others]:
                for format_ in self._space.dimensions[names]:
                    yield self._with(inside, {names: format_})
