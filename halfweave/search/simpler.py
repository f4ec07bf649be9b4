"""A variant's changes to the original, and the variants that do without some of them."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from ..formats import FLOAT, HALF
from ..space import Space
from ..variant import Variant
from .singles import start_of


class Change(NamedTuple):
    kind: Literal["format", "arithmetic", "parameter"]
    names: tuple[str, ...] = ()  # of tied sites, or of the parameter


def count_changes(space: Space, variant: Variant) -> int:
    declared = space.original.formats
    retyped = sum(format_ != declared[site] for site, format_ in variant.formats.items())
    return retyped + (variant.arithmetic != FLOAT) + len(variant.parameters)


def changes_of(space: Space, variant: Variant) -> list[Change]:
    """Those that no aspect insists on."""
    start = start_of(space)
    changes = [
        Change("format", names) for names in space.dimensions if variant.formats[names[0]] != start.formats[names[0]]
    ]
    if variant.arithmetic != start.arithmetic:
        changes.append(Change("arithmetic"))
    return changes + [Change("parameter", (name,)) for name in variant.parameters if name not in start.parameters]


def without(space: Space, variant: Variant, dropped: Collection[Change]) -> Variant:
    start = start_of(space)
    restored = {site: start.formats[site] for kind, names in dropped if kind == "format" for site in names}
    formats = variant.formats | restored
    keeps_arithmetic = Change("arithmetic") not in dropped and HALF in formats.values()
    return Variant(
        formats=formats,
        arithmetic=variant.arithmetic if keeps_arithmetic else start.arithmetic,
        parameters={
            name: value for name, value in variant.parameters.items() if Change("parameter", (name,)) not in dropped
        },
    )
