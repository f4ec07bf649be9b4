"""Why a site can or cannot be narrow: the error that it alone causes, and the values that it has to hold."""

from typing import NamedTuple

from halfweave.core.formats import FORMATS, width
from halfweave.core.sites import Site

from .history import History
from .measurement import Measurement, Range
from .singles import singles_among


class Effect(NamedTuple):
    """Of one format on one site."""

    alone: Measurement | None  # the variant that changes nothing else, if it was measured
    overflow: bool | None  # some value becomes infinite
    underflow: bool | None  # some value that is not zero falls below the normal numbers, and loses digits or all


class Sensitivity(NamedTuple):
    site: Site
    range: Range | None
    effects: dict[str, Effect]


def sensitivities(history: History) -> list[Sensitivity]:
    space, original = history.summary.space, history.latest.get(history.original_id)
    ranges = original.ranges.of_sites if original and original.ranges else {}
    alone = singles_among(space, history.latest.values())

    def effect(site: Site, format_: str) -> Effect:
        held, limits = ranges.get(site.name), FORMATS[format_]
        if held is None:
            return Effect(alone.get((site.name, format_)), None, None)
        narrower = width(format_) <= width(site.declared)
        return Effect(
            alone.get((site.name, format_)),
            overflow=narrower and held.largest >= limits.overflows_from,
            underflow=narrower and held.smallest is not None and held.smallest < limits.smallest_normal,
        )

    return [
        Sensitivity(
            site, ranges.get(site.name), {name: effect(site, name) for name in site.choices if name != site.declared}
        )
        for site in space.sites
    ]
