"""How far the work-items that run in lockstep differ in a kernel's loops and branches."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from halfweave.core.arrays import Array

_GAINS = (1.15, 1.3, 1.6, 2, 3, 4, 6, 8, 12)  # that a cap at each threshold would give a loop, with lanes in lockstep


class Divergence(BaseModel):
    """Of one loop or branch, in a sample of the original's work-items."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    name: str  # of its cut or its herding
    file: str
    line: int
    lanes: int
    visits: int = 0  # in the sample
    idle: float | None = None  # the share of the lanes that got there, and waited
    # Of a loop's rounds: the least, the median, the 90th and the 99th percentile, and the most.
    rounds: tuple[int, int, int, int, int] | None = None
    thresholds: tuple[int, ...] = ()
    taken: float | None = None  # a branch's share of the visits


def of_loop(where: Divergence, notes: Array) -> Divergence:
    """`notes` have a row for each visit of a lane group: 0 for a lane that did not come, and else 1 + its rounds."""
    came, rounds = notes > 0, np.maximum(notes.astype(np.int64) - 1, 0)
    if not came.any():
        return where
    longest, own = rounds.max(1), rounds[came]
    spent = int(longest @ came.sum(1))
    quantiles = tuple(map(int, np.quantile(own, (0, 0.5, 0.9, 0.99, 1), method="inverted_cdf")))
    found = {"visits": own.size, "idle": 1 - int(own.sum()) / spent if spent else 0, "rounds": quantiles}
    return where.model_copy(update=found | {"thresholds": _thresholds(longest, max(quantiles[1], 1))})


def _thresholds(longest: Array, median: int) -> tuple[int, ...]:
    """A work-item that is no slower than the median is no straggler."""
    most = int(longest.max())
    if most <= median:
        return ()
    caps = np.unique(np.geomspace(median, most - 1, 200).round().astype(np.int64))
    work = np.array([np.minimum(longest, cap).sum() for cap in caps])
    return tuple(
        map(int, np.unique(caps[np.searchsorted(work, longest.sum() / np.array(_GAINS)).clip(max=len(caps) - 1)]))
    )


def of_branch(where: Divergence, notes: Array, *, has_else: bool) -> Divergence:
    """Their values are 0, 1 for false and 2 for true. A lane group runs each side that any of its lanes takes."""
    came, taken = (notes > 0).sum(1), (notes == 2).sum(1)
    if not came.any():
        return where
    sides = [taken, came - taken] if has_else else [taken]
    spent, busy = sum(int(came @ (side > 0)) for side in sides), sum(int(side.sum()) for side in sides)
    idle = 1 - busy / spent if spent else 0
    return where.model_copy(update={"visits": int(came.sum()), "idle": idle, "taken": float(taken.sum() / came.sum())})
