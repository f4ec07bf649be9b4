"""The buffers that half does badly for, and the fitted formats that should do better."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from halfweave.core.formats import HALF
from halfweave.core.ranges import Fit, Range
from halfweave.core.sites import Site
from halfweave.problem.space import Space

from .history import History
from .measurement import Measurement
from .rounding import rounding_of
from .single_sites import start_of

_NEAR_BUDGET = 1 / 3
_ALL_TOGETHER = 0.7  # of the budget. Errors add in squares, so among many buffers each may have less.
_NEAR_SHARE_OF_CHANGE = 0.1  # of what the campaign allows
_NEGLIGIBLE = 0.01  # of the values in all buffers
_WORTH_TRYING = 0.5  # of half's rounding, at most
_HOPELESS = 30  # times the budget. Errors are not always in proportion to the rounding.


class BadInHalf(NamedTuple):
    site: Site
    alone: Measurement  # the variant that has only this site in half


def bad_in_half(history: History) -> list[BadInHalf]:
    """The buffers' sites that fail in half, or come near the budget."""
    space, goal, allowed = history.summary.space, history.goal, history.summary.quality.share_of_change
    sites = [site for site in space.sites if site.can_be_fitted and HALF in site.choices and not space.is_tied(site)]
    if goal.budget is None or not sites:
        return []
    start = start_of(space)
    near = goal.loss(goal.budget) * min(_NEAR_BUDGET, _ALL_TOGETHER / math.sqrt(len(sites)))
    # Where the original itself is near the budget, no format gets further from it.
    near = max(near, min(2 * history.loss(history.latest[history.original_id]), goal.loss(goal.budget)))
    found = []
    for site in sites:
        alone = history.latest.get(start.with_formats({site.name: HALF}).key)
        if alone is None or alone.status not in ("ok", "nonfinite"):
            continue
        loses_change = allowed and (alone.share_of_change or 0) > _NEAR_SHARE_OF_CHANGE * allowed
        if loses_change or history.worst_loss(alone) > near:
            found.append(BadInHalf(site, alone))
    return found


def worth_fitting(history: History) -> list[BadInHalf]:
    """Those of them that `auto` may fit, without the smallest, which together would save next to nothing."""
    stored = history.summary.dataflow.stored
    bad_sites = [bad for bad in bad_in_half(history) if bad.site.also_tried]
    smallest_first = sorted(bad_sites, key=lambda bad: stored.get(bad.site.name, 0))
    so_far = accumulate(stored.get(bad.site.name, 0) for bad in smallest_first)
    least = _NEGLIGIBLE * sum(stored.values())
    return [bad for bad, values in zip(smallest_first, so_far, strict=True) if values >= least][::-1]


def values_of(history: History, site: str) -> Range | None:
    """The best that is known of them."""
    original = history.latest.get(history.original_id)
    if original is None:
        return None
    fitted_to = original.fit.of_sites.get(site) if original.fit else None
    return fitted_to or (original.ranges.of_sites.get(site) if original.ranges else None)


def promising_formats(history: History, bad: BadInHalf) -> list[str]:
    """Those of the site's further formats that may meet the budget, the most exact first.

    Before the fit, this goes by the ranges of the campaign's own inputs, or of a part of its pass.
    """
    space, site, goal = history.summary.space, bad.site, history.goal
    values = values_of(history, site.name)
    if values is None and site.name in space.stated_ranges:
        lowest, highest = space.stated_ranges[site.name]
        values = Range(lowest=lowest, highest=highest, smallest=None)
    if values is None:
        return list(site.also_tried) if space.fit is None else []
    if space.needs_fit([site.name]):
        space = space.with_fit(Fit(of_sites={site.name: values}))
    assert goal.budget is not None
    in_half, loss = rounding_of(values, HALF), history.worst_loss(bad.alone)
    promising = {}
    for format_ in site.also_tried:
        if encoding := space.encoding_of(site.name, format_):
            rounding = rounding_of(values, format_, encoding)
            share = rounding.share_of(in_half)
            # What is not finite tells nothing about the size of the error.
            is_hopeless = loss < math.inf and share * loss > _HOPELESS * goal.loss(goal.budget)
            if share < _WORTH_TRYING and not is_hopeless:
                promising[format_] = rounding.absolute
    return sorted(promising, key=promising.__getitem__)


def beyond_stated_ranges(space: Space, found: Mapping[str, Range | None]) -> list[str]:
    """A warning for each of these sites whose values leave the range that the campaign states."""
    return [
        f"{site} holds values from {values.lowest:g} to {values.highest:g}, beyond its range under [ranges];"
        " a kernel that reads those may get a NaN or an infinity"
        for site, (low, high) in space.stated_ranges.items()
        if (values := found.get(site)) and (values.lowest < low or values.highest > high)
    ]
