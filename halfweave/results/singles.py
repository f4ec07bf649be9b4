"""Variants that change one site alone. They predict every mix, and tell users why a site stays wide."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from halfweave.core.formats import FLOAT, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space

Dimension = tuple[str, ...]
Some = TypeVar("Some", bound=Variant)


def nearest(choices: tuple[str, ...], format_: str) -> str:
    """The format itself, or else the narrowest choice that is wider, or else the widest."""
    if format_ in choices:
        return format_
    return next((choice for choice in choices[::-1] if width(choice) >= width(format_)), choices[0])


def start_of(space: Space) -> Variant:
    """The original, or the variant of the space that is most like it."""
    declared = space.original.formats
    formats = (nearest(choices, declared[names[0]]) for names, choices in space.dimensions.items())
    return space.at(formats, FLOAT if FLOAT in space.arithmetics else next(iter(space.arithmetics), FLOAT))


def singles(space: Space) -> Iterator[Variant]:
    start = start_of(space)
    for names, choices in space.dimensions.items():
        for format_ in choices:
            if format_ != start.formats[names[0]]:
                yield start.with_formats(dict.fromkeys(names, format_))


def singles_among(space: Space, variants: Iterable[Some]) -> dict[tuple[str, str], Some]:
    """By site and format."""
    start = start_of(space)
    found: dict[tuple[str, str], Some] = {}
    for one in variants:
        changed = {name: format_ for name, format_ in one.formats.items() if format_ != start.formats.get(name)}
        if (one.arithmetic, one.parameters) == (start.arithmetic, start.parameters) and (
            len(changed) == 1 or set(changed) in map(set, space.ties)
        ):
            found |= dict.fromkeys(changed.items(), one)
    return found
