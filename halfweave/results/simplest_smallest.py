"""Drop each change of the smallest variant that it can do without, at the same bytes and within the budget."""

from collections.abc import Iterator

from halfweave.core.formats import width
from halfweave.core.variants import Variant

from .history import History
from .measurement import Measurement
from .requests import MeasureRequest
from .simpler import Change, changes_of, without


def next_simpler(history: History, most: int) -> MeasureRequest | None:
    """Up to `most` variants that are as small as the leader, and simpler. One that holds becomes the next leader."""
    space, leader = history.summary.space, history.leader
    if leader is None:
        return None
    wanted = {
        variant.key: variant
        for variant in _as_small(history, leader)
        if variant not in history and space.allows(variant)
    }
    return MeasureRequest(variants=tuple(wanted.values())[:most]) if wanted else None


def _as_small(history: History, leader: Measurement) -> Iterator[Variant]:
    """The leader without all of the changes that save no bytes, and then without each."""
    space = history.summary.space
    idle = [change for change in changes_of(space, leader) if not _saves_bytes(history, leader, change)]
    plainest = without(space, leader, idle)
    yield plainest
    if plainest in history:
        for change in idle:
            yield without(space, leader, [change])


def _saves_bytes(history: History, leader: Measurement, change: Change) -> bool:
    summary = history.summary
    stored = [name for name in change.names if name in summary.dataflow.stored]
    if not stored:
        return False
    undone = without(summary.space, leader, [change])
    return any(width(undone.formats[name]) > width(leader.formats[name]) for name in stored)
