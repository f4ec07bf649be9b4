"""Why a site can or cannot be narrow: the error that it alone causes, and the values that it has to hold."""

from typing import NamedTuple

from halfweave.core.formats import FORMATS, width
from halfweave.core.sites import Site

from .history import History
from .measurement import Measurement, Range
from .single_sites import single_sites_among


class Effect(NamedTuple):
    """What one format does to one site."""

    alone: Measurement | None  # the variant that changes nothing else, if it was measured
    overflow: bool | None  # some value becomes infinite
    underflow: bool | None  # some value that is not zero falls below the normal numbers, and loses digits or all


class Sensitivity(NamedTuple):
    site: Site
    range: Range | None
    effects: dict[str, Effect]  # by format


def sensitivities(history: History) -> list[Sensitivity]:
    space, original = history.summary.space, history.latest.get(history.original_id)
    ranges = original.ranges.of_sites if original and original.ranges else {}
    alone = single_sites_among(space, history.latest.values())
    found = []
    for site in space.sites:
        values = ranges.get(site.name)
        effects = {
            format_: _effect(site, format_, values, alone.get((site.name, format_)))
            for format_ in site.choices
            if format_ != site.declared
        }
        found.append(Sensitivity(site, values, effects))
    return found


def _effect(site: Site, format_: str, values: Range | None, alone: Measurement | None) -> Effect:
    if values is None:
        return Effect(alone, overflow=None, underflow=None)
    if width(format_) > width(site.declared):
        return Effect(alone, overflow=False, underflow=False)
    limits = FORMATS[format_]
    return Effect(
        alone,
        overflow=values.largest >= limits.overflows_from,
        underflow=values.smallest is not None and values.smallest < limits.smallest_normal,
    )
