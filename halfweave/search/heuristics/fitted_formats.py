"""Trials of the fitted formats that `auto` adds for the buffers that half does badly for."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from halfweave.core.formats import FITTED_FORMATS, HALF, widest_first
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.fitting import promising_formats, worth_fitting
from halfweave.results.history import History
from halfweave.results.single_sites import start_of
from halfweave.search.axes import Axis, FormatAxis

FurtherFormats = Mapping[str, list[str]]  # by site, the most promising first
_MOST_MIXES = 3  # that fail, before the rest is left to the models


def sites_to_fit(history: History) -> list[str]:
    """Those whose ranges are worth a pass. Only a long one is spared because of a part's ranges."""
    if history.summary.space.required:  # checksums read no fitted format
        return []
    is_long = history.summary.has_long_pass
    return [bad.site.name for bad in worth_fitting(history) if not is_long or promising_formats(history, bad)]


def further_formats(history: History) -> FurtherFormats:
    """A site gets its next format only once the one before has failed."""
    space = history.summary.space
    if space.required or not (space.fit or space.stated_ranges):
        return {}
    further: dict[str, list[str]] = {}
    for bad in worth_fitting(history):
        site = bad.site.name
        for format_ in promising_formats(history, bad) if space.range_to_fit(site) else ():
            further.setdefault(site, []).append(format_)
            measured = history.latest.get(_with_formats(space, {site: format_}).key)
            if measured is None or history.within_budget(measured):
                break
    return further


def with_further_formats(axes: Iterable[Axis], further: FurtherFormats) -> Iterator[Axis]:
    for axis in axes:
        if isinstance(axis, FormatAxis) and axis.sites[0] in further:
            yield replace(axis, formats=widest_first([*axis.formats, *further[axis.sites[0]]]))
        else:
            yield axis


def trials(history: History, further: FurtherFormats) -> Iterator[Variant]:
    """Each by itself, and then as many buffers in 16 bits as the budget should allow."""
    space = history.summary.space
    alone = [_with_formats(space, {site: format_}) for site in further for format_ in further[site]]
    yield from alone
    if not alone or any(variant not in history and space.allows(variant) for variant in alone):
        return
    changes = _within_budget_together(history, further)
    for count in range(len(changes), max(len(changes) - _MOST_MIXES, 1), -1):
        mix = _with_formats(space, dict(changes[:count]))
        yield mix
        if mix not in history or history.within_budget(history.latest[mix.key]):
            break


def _with_formats(space: Space, formats: Mapping[str, str]) -> Variant:
    """A fitted buffer's sums are kept in variables, or it would round them on every iteration."""
    fitted = (sum_ for sum_ in space.sums if sum_.choices and formats.get(sum_.site) in FITTED_FORMATS)
    sums = {sum_.name: sum_.choices[0] for sum_ in fitted}
    return space.fitted(start_of(space).with_formats(formats).with_parameters(sums))


def _within_budget_together(history: History, further: FurtherFormats) -> list[tuple[str, str]]:
    """Buffers, each with its most exact format of 16 bits. Those that save most for their error come first."""
    space, stored, goal = history.summary.space, history.summary.dataflow.stored, history.goal
    start = start_of(space)
    assert goal.budget is not None
    budget = goal.loss(goal.budget)
    best: dict[str, tuple[float, str]] = {}
    for site in stored:
        for format_ in (HALF, *further.get(site, ())):
            alone = history.latest.get(_with_formats(space, {site: format_}).key)
            if alone and history.within_budget(alone) and alone.key != start.key:
                share = history.worst_loss(alone) / budget if budget else 0
                best[site] = min(best.get(site, (math.inf, "")), (share**2, format_))
    changes, total = [], 0.0
    for site in sorted(best, key=lambda site: best[site][0] / stored[site]):
        squared_share, format_ = best[site]
        if total + squared_share <= 1:
            total += squared_share
            changes.append((site, format_))
    return changes
