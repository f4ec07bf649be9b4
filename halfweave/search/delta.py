"""Delta debugging, as Precimonious uses it (Rubio-González and others, 2013).

It looks for a smallest set of sites that must stay wide, one step of width at a time, and so for one good variant
within the budget. Its front is what it meets on the way.
"""

from collections.abc import Generator, Iterator, Sequence

from halfweave.core.formats import widest_first, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.history import History
from halfweave.results.singles import Dimension, start_of

from .strategy import Strategy, unmeasured


class Delta(Strategy):
    def explore(self, space: Space, history: History, count: int, seed: int) -> Sequence[Variant] | None:
        """Goes the whole way again each time, as far as the history has the answers."""
        trials = (unmeasured(variants, space, history, count) for variants in _trials(space, history))
        return next(filter(None, trials), None)


def _trials(space: Space, history: History) -> Iterator[list[Variant]]:
    current = start_of(space)
    if tuned := history.tuned_original:
        current = current.with_parameters(tuned.setting)
    yield [current]
    for format_ in widest_first({choice for choices in space.dimensions.values() for choice in choices}):
        wider = [
            names
            for names, choices in space.dimensions.items()
            if format_ in choices and width(current.formats[names[0]]) > width(format_)
        ]
        current = yield from _narrowed(history, current, wider, format_)


def _narrowed(
    history: History, start: Variant, sites: list[Dimension], format_: str
) -> Generator[list[Variant], None, Variant]:
    """The fastest variant that it finds with some of these sites in that format."""

    def keeping(wide: Sequence[Dimension]) -> Variant:
        return start.with_formats({name: format_ for names in _without(sites, wide) for name in names})

    def merit(wide: Sequence[Dimension]) -> float:
        one = history.latest.get(keeping(wide).key)
        return one.gain if one and history.holds(one) and history.validated(one) is not False else 0

    wide, parts = sites, 1
    while wide:
        chunks = [wide[at * len(wide) // parts : (at + 1) * len(wide) // parts] for at in range(parts)]
        complements = [_without(wide, chunk) for chunk in chunks]
        options = [option for option in (*chunks, *complements) if len(option) < len(wide)]
        yield list(map(keeping, options))
        if merit(winner := max(options, key=merit)) > merit(wide):
            wide, parts = winner, min(2 if winner in chunks else max(parts - 1, 2), len(winner))
        elif parts < len(wide):
            parts = min(2 * parts, len(wide))
        else:
            break
    return keeping(wide)


def _without(sites: Sequence[Dimension], others: Sequence[Dimension]) -> list[Dimension]:
    left_out = set(others)
    return [names for names in sites if names not in left_out]
