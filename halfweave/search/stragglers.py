"""Which cuts and herded branches to try, and on which variants.

Each is tried alone on the original's formats, every plain cap first. What holds the budget there goes on to the others.
"""

from collections.abc import Iterator

from halfweave.core.variants import Choice, Variant
from halfweave.results.history import History
from halfweave.results.singles import start_of
from halfweave.transforms.parameters import TunableParameter, stored_choices
from halfweave.transforms.stragglers.cuts import Cut
from halfweave.transforms.stragglers.parameters import CUT, HERD
from halfweave.transforms.vectors.transformation import VECTOR_WIDTH

_KEPT, _LEADERS = 3, 3  # choices of each loop, and mixes of formats

Chosen = dict[str, Choice]


def first_trials(history: History) -> Iterator[Variant]:
    space = history.summary.space
    start, cuts = start_of(space), space.offered(CUT)
    for extra in (*cuts, *space.offered(HERD)):
        sure = (one for one in extra.choices if HERD.owns(extra.name) or Cut.parse(one).probability == 1)
        yield from (start.with_parameters({extra.name: choice}) for choice in sure)
    for extra in cuts:
        for cut in map(Cut.parse, extra.choices):
            if cut.probability < 1 and cut.ending == _better_ending(history, extra, cut.threshold):
                yield start.with_parameters({extra.name: str(cut)})


def _better_ending(history: History, extra: TunableParameter, threshold: int) -> str | None:
    start = start_of(history.summary.space)
    caps = [cut for cut in map(Cut.parse, extra.choices) if (cut.threshold, cut.probability) == (threshold, 1)]
    found = [history.latest.get(start.with_parameters({extra.name: str(cap)}).key) for cap in caps]
    losses = {cap.ending: history.loss(one) for cap, one in zip(caps, found, strict=True) if one}
    return min(losses, key=losses.__getitem__) if len(losses) == len(caps) else None


def combined_trials(history: History) -> Iterator[Variant]:
    """With each other, and with the fastest mixes of formats. Errors add up, so not only the boldest cut is tried."""
    space = history.summary.space
    start, rank = start_of(space), {one.key: at for at, one in enumerate(history.eligible) if one.clearly_faster}
    good = [
        sorted(
            (one for one in alone if start.with_parameters(one).key in rank),
            key=lambda one: rank[start.with_parameters(one).key],
        )
        for extra in (*space.offered(CUT), *space.offered(HERD))
        for alone in [[{extra.name: choice} for choice in extra.choices]]
    ]
    good = [choices[:_KEPT] for choices in good if choices]
    together: list[Chosen] = [
        {name: choice for choices in good for name, choice in choices[min(at, len(choices) - 1)].items()}
        for at in range(_KEPT * bool(good))
    ]
    uncut = [one for one in history.eligible if one.clearly_faster and not stored_choices(one, CUT, HERD, VECTOR_WIDTH)]
    # The fastest may have used up the budget, which the most accurate has not.
    leaders = [*uncut[: _LEADERS - 1], *sorted(uncut, key=history.loss)[:1]]
    for base in (start, *leaders):
        yield from map(base.with_parameters, [*together, *(choices[0] for choices in good)])
