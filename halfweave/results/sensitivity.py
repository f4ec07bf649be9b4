"""Why a site can or cannot be narrow: the error that it alone causes, and the values that it has to hold."""

from typing import NamedTuple

from halfweave.core.formats import FITTED_FORMATS, FORMATS, width
from halfweave.core.formats.fitted import FittedFormat
from halfweave.core.ranges import Range
from halfweave.core.sites import Site

from .history import History
from .measurement import Measurement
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
        values = ranges.get(site.name) or (space.fit.of_sites.get(site.name) if space.fit else None)
        effects = {
            format_: _effect(site, format_, values, alone.get((site.name, format_)))
            for format_ in (*site.choices, *site.also_tried)
            if format_ != site.declared and (format_ in site.choices or (site.name, format_) in alone)
        }
        found.append(Sensitivity(site, values, effects))
    return found


def _effect(site: Site, format_: str, values: Range | None, alone: Measurement | None) -> Effect:
    if values is None:
        return Effect(alone, overflow=None, underflow=None)
    if format_ in FITTED_FORMATS:
        return _effect_of_fitted(FITTED_FORMATS[format_], site, values, alone)
    if width(format_) > width(site.declared):
        return Effect(alone, overflow=False, underflow=False)
    limits = FORMATS[format_]
    return Effect(
        alone,
        overflow=values.largest >= limits.overflows_from,
        underflow=values.smallest is not None and values.smallest < limits.smallest_normal,
    )


def _effect_of_fitted(format_: FittedFormat, site: Site, values: Range, alone: Measurement | None) -> Effect:
    """A value out of range does no harm if nothing reads it, so only the variant itself tells of an overflow."""
    encoding = alone.encodings.get(site.name) if alone else None
    if alone is None or encoding is None:
        return Effect(alone, overflow=None, underflow=None)
    low, high = format_.limits(encoding)
    smallest_normal = 0 if format_.has_offset else format_.smallest_normal * encoding.scale
    return Effect(
        alone,
        overflow=alone.status == "nonfinite" and (values.lowest < low or values.highest > high),
        underflow=values.smallest is not None and values.smallest < smallest_normal,
    )
