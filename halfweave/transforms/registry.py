"""The transformations that there are. The space, aspects, `--set`, the search and reports all read this list."""

from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

from .parameters import ParameterType, Tried
from .transformation import Transformation

# Each is "module:class". Results list their parameters in this order, and split a speedup among them in it.
_CLASSES = (
    "sums.transformation:PrivateSums",
    "vectors.transformation:Vectors",
    "fast_math.transformation:FastMath",
    "stragglers.transformation:Stragglers",
    "checksums.transformation:Checksums",
)
TRANSFORMATIONS: tuple[Transformation, ...] = tuple(resolve_name(f"{__package__}.{path}")() for path in _CLASSES)

PARAMETER_TYPES = tuple(type_ for transformation in TRANSFORMATIONS for type_ in transformation.parameter_types)
CHANGING_CONTROL_FLOW = tuple(type_ for type_ in PARAMETER_TYPES if type_.changes_control_flow)

# What a confirmed variant is timed without, in turn. A remedy for the original's error is part of its baseline.
TIMED_APART: dict[str, tuple[ParameterType[Any], ...]] = {
    transformation.name: tuple(
        type_ for type_ in transformation.parameter_types if type_.tried is not Tried.ON_DISAGREEMENT
    )
    for transformation in TRANSFORMATIONS
    if transformation.is_timed_apart
}


def types_tried(*when: Tried) -> tuple[ParameterType[Any], ...]:
    return tuple(type_ for type_ in PARAMETER_TYPES if type_.tried in when)


@lru_cache(2**12)
def find_type(name: str) -> ParameterType[Any] | None:
    """Return the type of a parameter's name, or of a pattern for such names. A constant or a site has none."""
    return next((type_ for type_ in PARAMETER_TYPES if type_.owns(name)), None)


def type_of(name: str) -> ParameterType[Any]:
    type_ = find_type(name)
    if type_ is None:
        raise KeyError(name)
    return type_
