"""A part of a pass: the same steps, with fewer iterations of their loops, and maybe fewer work-groups."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

_LONG_INNER_LOOP = 32  # a shorter one is more likely the stages of one step, as in an FFT, and is left whole
_WIDEST_VECTOR = 64
_USUAL_GROUP = 16  # along one dimension, where the driver picks the size

Size = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Part:
    """The share is taken from the outermost loop first. What that cannot give is taken from what is inside it."""

    share: float  # of the whole pass, roughly
    # How often each `while` goes round in the original, by the place of its condition.
    while_iterations: Mapping[str, float] = field(default_factory=dict)
    fewest_iterations: int = 1
    cuts_stages: bool = False  # also the short inner loops
    shortened: frozenset[str] = frozenset()  # the places of the launches that may lose work-groups

    def iterations(self, whole: int, share: float, *, is_outermost: bool) -> tuple[int, float]:
        """How many of a loop's iterations are kept, and the share of each that is then wanted."""
        if not whole or not (is_outermost or self.cuts_stages or whole >= _LONG_INNER_LOOP):
            return whole, share
        kept = min(max(math.ceil(share * whole), self.fewest_iterations), whole)
        return kept, min(share * whole / kept, 1)


def step_of(dimension: int, local: Size | None) -> int:
    """A launch can be divided at multiples of this, whatever the width of a variant's vectors."""
    group = local[dimension] if local else _USUAL_GROUP
    return group * _WIDEST_VECTOR if dimension == 0 else group


def dimension_to_divide(global_: Size, local: Size | None) -> int:
    """The one with the most steps, and of those the last, whose pieces lie together in memory."""
    return max(reversed(range(len(global_))), key=lambda axis: global_[axis] // step_of(axis, local))


def shortened(global_: Size, local: Size | None, share: float) -> Size:
    """The global size of about this share of a launch's work-groups."""
    dimension = dimension_to_divide(global_, local)
    group = local[dimension] if local else _USUAL_GROUP
    wanted = share * global_[dimension]
    if dimension == 0:
        wanted = max(wanted, step_of(dimension, local))  # or a variant with vectors would have one group
    kept = math.ceil(wanted / group) * group
    return (*global_[:dimension], min(kept, global_[dimension]), *global_[dimension + 1 :])
