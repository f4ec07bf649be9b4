"""A variant's changes to the original, and the variants that do without some of them."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from halfweave.core.formats import DOUBLE, FLOAT, HALF, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space

from .singles import start_of


class Change(NamedTuple):
    # "below_float" is the second step of a double that went to 16 bits. Without it, the site is in float.
    kind: Literal["format", "below_float", "arithmetic", "parameter"]
    names: tuple[str, ...] = ()  # of tied sites, or of the parameter


class Count(NamedTuple):
    """Less is simpler."""

    changes: int
    below_float: int


def count_changes(space: Space, variant: Variant) -> Count:
    declared = space.original.formats
    retyped = {site: format_ for site, format_ in variant.formats.items() if format_ != declared[site]}
    return Count(
        len(retyped) + (variant.arithmetic != FLOAT) + len(variant.parameters),
        sum(_skips_float(declared[site], format_) for site, format_ in retyped.items()),
    )


def _skips_float(before: str, after: str) -> bool:
    return before == DOUBLE and width(after) < width(FLOAT)


def changes_of(space: Space, variant: Variant) -> list[Change]:
    """Those that no aspect insists on."""
    start, changes = start_of(space), []
    for names, choices in space.dimensions.items():
        before, after = start.formats[names[0]], variant.formats[names[0]]
        if after != before:
            changes.append(Change("format", names))
        if FLOAT in choices and _skips_float(before, after):
            changes.append(Change("below_float", names))
    if variant.arithmetic != start.arithmetic:
        changes.append(Change("arithmetic"))
    return changes + [Change("parameter", (name,)) for name in variant.parameters if name not in start.parameters]


def without(space: Space, variant: Variant, dropped: Collection[Change]) -> Variant:
    start = start_of(space)
    formats = (
        variant.formats
        | {site: FLOAT for kind, names in dropped if kind == "below_float" for site in names}
        | {site: start.formats[site] for kind, names in dropped if kind == "format" for site in names}
    )
    keeps_arithmetic = Change("arithmetic") not in dropped and HALF in formats.values()
    return Variant(
        formats=formats,
        arithmetic=variant.arithmetic if keeps_arithmetic else start.arithmetic,
        parameters={
            name: value for name, value in variant.parameters.items() if Change("parameter", (name,)) not in dropped
        },
    )
