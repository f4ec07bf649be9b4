"""Variants that change one site alone. They predict every mix, and tell users why a site stays wide."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from halfweave.core.formats import FLOAT, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space

AnyVariant = TypeVar("AnyVariant", bound=Variant)


def nearest_format(choices: tuple[str, ...], format_: str) -> str:
    """The format itself, or else the narrowest choice that is wider, or else the widest."""
    if format_ in choices:
        return format_
    return next((choice for choice in reversed(choices) if width(choice) >= width(format_)), choices[0])


def start_of(space: Space) -> Variant:
    """Where a search starts from: the original, or the variant of the space that is most like it."""
    declared = space.original.formats
    formats = (nearest_format(choices, declared[sites[0]]) for sites, choices in space.dimensions.items())
    if space.arithmetics and FLOAT not in space.arithmetics:
        return space.at(formats, space.arithmetics[0])
    return space.at(formats, FLOAT)


def single_site_variants(space: Space) -> Iterator[Variant]:
    """Each site, or set of tied sites, in each of its other formats."""
    start = start_of(space)
    for sites, choices in space.dimensions.items():
        for format_ in choices:
            if format_ != start.formats[sites[0]]:
                yield space.fitted(start.with_formats(dict.fromkeys(sites, format_)))


def single_sites_among(space: Space, variants: Iterable[AnyVariant]) -> dict[tuple[str, str], AnyVariant]:
    """Those of the variants that change one site alone, by that site and its format."""
    start = start_of(space)
    ties = [set(tie) for tie in space.ties]
    found: dict[tuple[str, str], AnyVariant] = {}
    for variant in variants:
        if variant.arithmetic != start.arithmetic or variant.parameters != start.parameters:
            continue
        changed = {site: format_ for site, format_ in variant.formats.items() if format_ != start.formats.get(site)}
        if len(changed) == 1 or set(changed) in ties:
            found |= dict.fromkeys(changed.items(), variant)
    return found
