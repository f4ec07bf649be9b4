"""How far the work-items that run in lockstep differ in a kernel's loops and branches."""

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.frozen import Frozen

# A loop's thresholds are the caps that would make it about this much faster, with its lanes in lockstep.
_GAINS = (1.15, 1.3, 1.6, 2, 3, 4, 6, 8, 12)
_ABSENT, _TAKEN = 0, 2  # what a lane records at a branch. 1 is for a condition that was false.


class Divergence(Frozen):
    """How one loop or branch diverges, in a sample of the original's work-items."""

    name: str  # of the parameter that caps or herds it
    file: str
    line: int
    lanes: int  # in a warp
    visits: int = 0  # in the sample
    idle: float | None = None  # the share of the lanes that got there, and waited
    # A loop's iterations: the least, the median, the 90th and the 99th percentile, and the most.
    rounds: tuple[int, int, int, int, int] | None = None
    thresholds: tuple[int, ...] = ()
    taken: float | None = None  # a branch's share of the visits


def of_loop(where: Divergence, notes: Array) -> Divergence:
    """Add a loop's figures. `notes` has a row for each visit of a warp: 0 for an absent lane, else 1 + iterations."""
    present = notes > _ABSENT
    if not present.any():
        return where
    iterations = np.maximum(notes.astype(np.int64) - 1, 0)
    of_warps, of_lanes = iterations.max(1), iterations[present]
    spent = int(of_warps @ present.sum(1))
    quantiles = tuple(map(int, np.quantile(of_lanes, (0, 0.5, 0.9, 0.99, 1), method="inverted_cdf")))
    figures = {
        "visits": of_lanes.size,
        "idle": 1 - int(of_lanes.sum()) / spent if spent else 0,
        "rounds": quantiles,
        "thresholds": _thresholds(of_warps, median=max(quantiles[1], 1)),
    }
    return where.model_copy(update=figures)


def _thresholds(of_warps: Array, median: int) -> tuple[int, ...]:
    """The caps worth trying. None is below the median, since a work-item that is no slower is no straggler."""
    most = int(of_warps.max())
    if most <= median:
        return ()
    caps = np.unique(np.geomspace(median, most - 1, 200).round().astype(np.int64))
    work = np.array([np.minimum(of_warps, cap).sum() for cap in caps])
    chosen = np.searchsorted(work, of_warps.sum() / np.array(_GAINS)).clip(max=len(caps) - 1)
    return tuple(map(int, np.unique(caps[chosen])))


def of_branch(where: Divergence, notes: Array, *, has_else: bool) -> Divergence:
    """Add a branch's figures. `notes` has a row for each visit of a warp, which runs each side that any lane takes."""
    present, taken = (notes > _ABSENT).sum(1), (notes == _TAKEN).sum(1)
    if not present.any():
        return where
    sides = [taken, present - taken] if has_else else [taken]
    spent = sum(int(present @ (side > 0)) for side in sides)
    busy = sum(int(side.sum()) for side in sides)
    figures = {
        "visits": int(present.sum()),
        "idle": 1 - busy / spent if spent else 0,
        "taken": float(taken.sum() / present.sum()),
    }
    return where.model_copy(update=figures)
