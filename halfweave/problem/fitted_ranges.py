"""Bind the ranges that a campaign states under [ranges] to its sites."""

from collections.abc import Mapping, Sequence

from halfweave.campaign.load import place_in
from halfweave.core.errors import InputError, suggest
from halfweave.core.sites import Site


def stated_ranges(
    stated: Mapping[str, tuple[float, float]], sites: Sequence[Site], file: str
) -> dict[str, tuple[float, float]]:
    """Return them by site. Buffers that share one, as those that are swapped do, get a range that holds both."""
    ranges: dict[str, tuple[float, float]] = {}
    for name, (low, high) in stated.items():
        place = place_in(file, ["ranges", name])
        site = next((site for site in sites if name in site.names), None)
        if site is None:
            names = (name for site in sites if site.can_be_fitted for name in site.names)
            raise InputError(f"unknown site '{name}'; {suggest(name, names)}", place)
        if site.pinned:
            raise InputError(f"the site '{name}' is pinned: {site.pinned}", place)
        if not site.can_be_fitted:
            raise InputError("a range is for a buffer of float or double, or for a field of its structs", place)
        other_low, other_high = ranges.get(site.name, (low, high))
        ranges[site.name] = (min(low, other_low), max(high, other_high))
    return ranges
