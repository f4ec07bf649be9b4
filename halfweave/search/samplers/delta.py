"""Delta debugging, as Precimonious uses it (Rubio-González and others, 2013).

It looks for a smallest set of sites that must stay wide, one step of width at a time, and so for one good variant
within the budget. Its front is what it meets on the way.
"""

from collections.abc import Generator, Iterator, Sequence

from halfweave.core.formats import widest_first, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.history import History
from halfweave.results.single_sites import start_of

from .sampler import Sampler, unmeasured

Tied = tuple[str, ...]  # sites that get one format


class Delta(Sampler):
    def sample(self, history: History, count: int) -> Sequence[Variant]:
        """It goes the whole way again each time, as far as the history has the answers."""
        for variants in _steps(self.space, history):
            if wanted := unmeasured(variants, history, count):
                return wanted
        return []


def _steps(space: Space, history: History) -> Iterator[list[Variant]]:
    """The variants of each step, which are in the history by the time that the next is asked for."""
    current = start_of(space)
    if tuned := history.tuned_original:
        current = current.with_parameters(tuned.setting)
    yield [current]
    for format_ in widest_first({choice for choices in space.dimensions.values() for choice in choices}):
        wider = [
            tied
            for tied, choices in space.dimensions.items()
            if format_ in choices and width(current.formats[tied[0]]) > width(format_)
        ]
        current = yield from _narrow(history, current, wider, format_)


def _narrow(
    history: History, start: Variant, sites: list[Tied], format_: str
) -> Generator[list[Variant], None, Variant]:
    """Returns the variant with the largest gain that it finds with some of these sites in that format."""

    def keeping(wide: Sequence[Tied]) -> Variant:
        return history.summary.space.fitted(
            start.with_formats({name: format_ for tied in _without(sites, wide) for name in tied})
        )

    def gain(wide: Sequence[Tied]) -> float:
        """Zero if it misses the budget."""
        measured = history.latest.get(keeping(wide).key)
        if measured and history.holds(measured) and history.validated(measured) is not False:
            return history.gain(measured)
        return 0

    wide, parts = sites, 1
    while wide:
        chunks = [wide[part * len(wide) // parts : (part + 1) * len(wide) // parts] for part in range(parts)]
        complements = [_without(wide, chunk) for chunk in chunks]
        options = [option for option in (*chunks, *complements) if len(option) < len(wide)]
        yield [keeping(option) for option in options]
        winner = max(options, key=gain)
        if gain(winner) > gain(wide):
            wide = winner
            parts = 2 if winner in chunks else max(parts - 1, 2)
        elif parts < len(wide):
            parts *= 2
        else:
            break
        parts = min(parts, len(wide))
    return keeping(wide)


def _without(sites: Sequence[Tied], others: Sequence[Tied]) -> list[Tied]:
    left_out = set(others)
    return [tied for tied in sites if tied not in left_out]
