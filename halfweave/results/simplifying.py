"""Settle which leader is fastest, and drop each of its changes that gains nothing clear."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from halfweave.core.formats import FORMATS
from halfweave.core.variants import Variant

from .history import History
from .measurement import Measurement
from .requests import CompareRequest, MeasureRequest
from .rivals import CLEAR_GAIN
from .simpler import Change, changes_of, count_changes, without

_MOST_RIVALS = 12
_OTHER_LEADERS = 8  # that meet the first rival
# Shares of the rival's speedup. They are generous, as a shared machine moves a speedup by a fifth within a minute.
_CLOSE = 0.8  # that such a leader has
_FAR_BEHIND = 0.55  # under which a first timing is enough
_MANY_CHANGES = 20  # from here on, whole groups of them are dropped first
_DROPPED_AT_ONCE = 3  # with a site's format, its second step may go, and half arithmetic too
_NEEDED = 0.92  # of a rival's speed without a change. Its simpler successors need that change too.

Additions = Callable[[History, Measurement], Iterable[Variant]]  # that might make a leader faster still


def next_step(history: History, additions: Additions, most: int) -> MeasureRequest | CompareRequest | None:
    """A request of up to `most` variants. None once nothing is faster than the rival, or as fast and simpler."""
    rivals = history.rivals
    if None in rivals.speedups.values() and not any(rivals.speedups.values()):
        return None  # the device is busy
    if rivals.current in history.eligible_ids:
        rival = history.latest[rivals.current]
        if any(rivals.is_faster(key) for key in rivals.ids if key in history.eligible_ids):
            return None  # noise has hidden what a step to a simpler one lost, so an earlier rival leads again
        if step := _Round(history, rival, rivals.number, additions).step(most, is_new=False):
            return step
        successor = _successor(history, rival)
        if successor is None and rival.key == history.original_id and history.leader is not rival:
            successor = _first_rival(history)  # one that has been found since
    else:
        successor = _first_rival(history)
    if successor is None or rivals.number >= _MOST_RIVALS:
        return None
    return _Round(history, successor, rivals.number + 1, additions).step(most, is_new=True)


def second_chance(history: History, most: int) -> CompareRequest | None:
    """Before the original is recommended, the variants whose gain may have been lost in noise are timed against it.

    Half of the places go to variants with smaller buffers, since those have a reason to be faster.
    """
    original = history.latest[history.original_id]
    if history.leader is not original or original.key in history.rivals.ids:
        return None
    undecided = [
        variant
        for variant in history.eligible
        if variant.speedup and variant.speedup.high > CLEAR_GAIN
        if not variant.confirmed and variant.key not in history.rivals.compared
    ]
    smaller = [variant for variant in undecided if (variant.buffer_bytes or 0) < (original.buffer_bytes or 0)]
    chosen = {variant.key: variant.variant for variant in (*smaller[: _OTHER_LEADERS // 2], *undecided)}
    variants = tuple(chosen.values())[: min(most, _OTHER_LEADERS)]
    if not variants:
        return None
    return CompareRequest(variants=variants, rival=original.variant, number=history.rivals.number + 1)


def is_finished(history: History) -> bool:
    """Whether the leaders, and the last rival without each of its changes, have all been timed against that rival."""
    return all(history.rivals.speedups.values()) and next_step(history, lambda *_: (), 1) is None


def _first_rival(history: History) -> Measurement | None:
    """The fastest contender that has not been a rival. It also follows one that has failed a check."""
    fresh = [variant for variant in history.contenders if not variant.busy and variant.key not in history.rivals.ids]
    return max(fresh, key=lambda variant: variant.gain, default=None)


def _successor(history: History, rival: Measurement) -> Measurement | None:
    """The simplest of the fastest, or None if that is the rival itself."""
    rivals, space = history.rivals, history.summary.space
    speeds = rivals.fastest_among(key for key in history.eligible_ids if key == rival.key or key not in rivals.ids)
    simplest = min(
        speeds,
        key=lambda key: (count_changes(space, history.latest[key]), key != rival.key, -speeds[key], key),
        default=rival.key,
    )
    return None if simplest == rival.key else history.latest[simplest]


class _Round:
    """All that is timed against one rival."""

    def __init__(self, history: History, rival: Measurement, number: int, additions: Additions) -> None:
        self._history = history
        self._additions = additions
        self._space = history.summary.space
        self._rival = rival
        self._number = number
        self._changes = changes_of(self._space, rival)
        self._speedups = history.rivals.speedups if number == history.rivals.number else {}

    def step(self, most: int, *, is_new: bool) -> MeasureRequest | CompareRequest | None:
        if self._rival.key == self._history.original_id:
            return None
        if step := self._request(self._other_leaders(), most):
            return step
        # A rival that is only simpler than the last has nothing to gain from what did not help that one.
        additions = () if self._simplified_from else self._additions(self._history, self._rival)
        if step := self._request([*self._with_wide_variables(), *additions], most):
            return step
        # Dropping each change takes a build, which is wasted on a rival that has already lost.
        if not is_new and self._has_lost():
            return None
        if len(self._changes) >= _MANY_CHANGES:
            groups = list(self._without_groups())
            if step := self._request(groups, most):
                return step
            if not is_new and any(self._is_as_fast(variant) for variant in groups):
                return None
        challengers = chain(self._without_each(self._changes), [self._rival.without_ineffective_transformation])
        return self._request(challengers, most) or self._request(self._without_idle_changes(), most)

    def _has_lost(self) -> bool:
        """Whether the rival has a successor that is not just itself without one change."""
        successor = _successor(self._history, self._rival)
        if successor is None:
            return False
        dropped = set(self._changes) - set(changes_of(self._space, successor))
        if len(dropped) > _DROPPED_AT_ONCE:
            return True
        return all(variant.key != successor.key for variant in self._without_each(dropped))

    @cached_property
    def _simplified_from(self) -> list[Measurement]:
        """The earlier rivals that have all of this one's changes."""
        earlier = (self._history.latest[key] for key in self._history.rivals.ids if key != self._rival.key)
        return [rival for rival in earlier if set(self._changes) <= set(changes_of(self._space, rival))]

    def _is_needed(self, change: Change) -> bool:
        against = self._history.rivals.against
        speedups = (
            against[rival.key].get(without(self._space, rival, [change]).key) for rival in self._simplified_from
        )
        return any(speedup and speedup.value < _NEEDED and speedup.high < 1 for speedup in speedups)

    def _without(self, dropped: list[Change]) -> Variant:
        return without(self._space, self._rival, dropped)

    def _without_each(self, changes: Iterable[Change]) -> Iterator[Variant]:
        """The rival without each of these changes in turn, unless an earlier rival has shown that it is needed."""
        return (self._without([change]) for change in changes if not self._is_needed(change))

    def _is_as_fast(self, variant: Variant) -> bool:
        is_compared = variant.key in self._speedups and variant.key in self._history.eligible_ids
        return is_compared and self._history.rivals.is_as_fast(variant.key)

    def _with_wide_variables(self) -> list[Variant]:
        """A storage format gains least in variables that are in no buffer, and luck often puts it there.

        The rival with those variables in the format that they compute in, without and with its arithmetic.
        """
        second_steps = self._of_variables("second_step")
        in_two_steps = {change.names for change in second_steps}
        only_steps = [
            change
            for change in self._of_variables("format")
            if change.names not in in_two_steps and FORMATS[self._rival.formats[change.names[0]]].is_storage_only
        ]
        dropped = [*second_steps, *only_steps]
        return [self._without([*dropped, Change("arithmetic")]), self._without(dropped)]

    def _of_variables(self, kind: str) -> list[Change]:
        """The changes of this kind to sites that are in no buffer."""
        stored = self._history.summary.dataflow.stored
        return [change for change in self._changes if change.kind == kind and change.names[0] not in stored]

    def _without_groups(self) -> Iterator[Variant]:
        """The rival with all of its variables as they were, and with each half and quarter of those."""
        variables = self._of_variables("format")
        for parts in (1, 2, 4):
            for part in range(parts):
                yield self._without(variables[part * len(variables) // parts : (part + 1) * len(variables) // parts])

    def _other_leaders(self) -> list[Variant]:
        """Those that a confirmation has put ahead of the rival, and the earlier rivals or else those close behind."""
        history, rival = self._history, self._rival
        others = [variant for variant in history.contenders if variant.key not in (rival.key, *history.rivals.ids)]
        ahead = [
            variant for variant in others if self._is_ahead(variant) and variant.key not in history.rivals.compared
        ]
        ahead = sorted(ahead, key=lambda variant: -variant.gain)[:_OTHER_LEADERS]
        if self._number > 1:
            # Among many simpler ones, the luckiest was picked. Fresh rounds show whether it is really as fast.
            earlier = [history.latest[key] for key in history.rivals.ids if key != rival.key]
            return [variant.variant for variant in (*ahead, *earlier)]
        close = [variant for variant in others if variant.gain > _CLOSE * rival.gain]
        close = [variant for variant in close if variant.key not in self._speedups]
        close.sort(key=lambda variant: -variant.gain)
        places_left = max(_OTHER_LEADERS - len(self._speedups), 0)
        return [variant.variant for variant in (*ahead, *close[:places_left])]

    def _is_ahead(self, variant: Measurement) -> bool:
        if variant.confirmed:
            return variant.gain > self._rival.gain
        # Otherwise it would be confirmed first, which with a long pass costs far more than a comparison.
        return self._history.summary.has_long_pass and variant.gain > CLEAR_GAIN * self._rival.gain

    def _without_idle_changes(self) -> list[Variant]:
        """Changes that can each go may not all go together. Then the ones that gain least go first."""
        speeds = {}
        for change in self._changes:
            simpler = self._without([change])
            speedup = self._speedups.get(simpler.key)
            if speedup and self._is_as_fast(simpler):
                speeds[change] = speedup.value
        if not speeds:
            return []
        idle = sorted(speeds, key=lambda change: -speeds[change])
        without_all = self._without(idle)
        if self._is_as_fast(without_all):
            return []
        if self._is_worth_timing(without_all):
            return [without_all]
        return [self._without(idle[: quarters * len(idle) // 4]) for quarters in (3, 2, 1)]

    def _is_worth_timing(self, variant: Variant) -> bool:
        """Whether it could be as fast as the rival, and has not been timed against it."""
        history = self._history
        if not self._space.allows(variant):
            return False
        measured = history.latest.get(variant.key)
        if measured is None:
            return True
        if variant.key in (self._rival.key, *self._speedups):
            return False
        return variant.key in history.eligible_ids and measured.gain > _FAR_BEHIND * self._rival.gain

    def _request(self, variants: Iterable[Variant], most: int) -> MeasureRequest | CompareRequest | None:
        """A first timing for those that have had none, and after that the comparison with the rival."""
        found: dict[str, Variant] = {}
        for variant in filter(self._is_worth_timing, variants):
            found[variant.key] = variant
            if len(found) == most:
                break
        wanted = list(found.values())
        if new := [variant for variant in wanted if variant not in self._history]:
            # Against this front, what is far behind the rival is timed briefly.
            return MeasureRequest(variants=tuple(new), front=((0, self._rival.gain),))
        return (
            CompareRequest(variants=tuple(wanted), rival=self._rival.variant, number=self._number) if wanted else None
        )
