"""A variant's changes to the original, and the variants that do without some of them."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from halfweave.core.formats import FORMATS, HALF, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space

from .single_sites import start_of


class Change(NamedTuple):
    # A double that goes to a storage format takes two steps: to the format that this computes in, and on from there.
    kind: Literal["format", "second_step", "arithmetic", "parameter"]
    names: tuple[str, ...] = ()  # of tied sites, or of the parameter


class ChangeCount(NamedTuple):
    """How much a variant changes. Less is simpler."""

    changes: int
    second_steps: int
    fitted: int = 0  # sites that hold only a range of values


def count_changes(space: Space, variant: Variant) -> ChangeCount:
    declared = space.original.formats
    retyped = {site: format_ for site, format_ in variant.formats.items() if format_ != declared[site]}
    changes = len(retyped) + len(variant.parameters)
    if variant.arithmetic != space.original.arithmetic:
        changes += 1
    second_steps = sum(_takes_two_steps(declared[site], format_) for site, format_ in retyped.items())
    return ChangeCount(changes, second_steps, len(variant.encodings))


def _takes_two_steps(before: str, after: str) -> bool:
    return FORMATS[after].is_storage_only and width(before) > width(FORMATS[after].computes_in)


def changes_of(space: Space, variant: Variant) -> list[Change]:
    """The variant's changes that no aspect insists on."""
    start = start_of(space)
    changes = []
    for sites, choices in space.dimensions.items():
        before, after = start.formats[sites[0]], variant.formats[sites[0]]
        if after != before:
            changes.append(Change("format", sites))
        if _takes_two_steps(before, after) and FORMATS[after].computes_in in choices:
            changes.append(Change("second_step", sites))
    if variant.arithmetic != start.arithmetic:
        changes.append(Change("arithmetic"))
    return changes + [Change("parameter", (name,)) for name in variant.parameters if name not in start.parameters]


def without(space: Space, variant: Variant, dropped: Collection[Change]) -> Variant:
    """The variant with these of its changes undone."""

    def names(kind: str) -> set[str]:
        return {name for change in dropped if change.kind == kind for name in change.names}

    start = start_of(space)
    formats = dict(variant.formats)
    for site in names("second_step"):
        formats[site] = FORMATS[formats[site]].computes_in
    for site in names("format"):
        formats[site] = start.formats[site]
    # Half arithmetic goes with the last site in half, since no operation is left to run in it.
    keeps_arithmetic = Change("arithmetic") not in dropped and HALF in formats.values()
    arithmetic = variant.arithmetic if keeps_arithmetic else start.arithmetic
    simpler = variant.without_parameters(names("parameter")).with_formats(formats)
    return space.fitted(simpler.model_copy(update={"arithmetic": arithmetic}))
