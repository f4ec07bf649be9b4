"""Variants that change one site alone. They predict every mix, and tell users why a site stays wide."""

from collections.abc import Iterator

from ..formats import FLOAT, width
from ..space import Space, Variant

Dimension = tuple[str, ...]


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


def singles(space: Space) -> Iterator[tuple[Dimension, str, Variant]]:
    start = start_of(space)
    for names, choices in space.dimensions.items():
        for format_ in choices:
            if format_ != start.formats[names[0]]:
                yield names, format_, start.with_formats(dict.fromkeys(names, format_))
