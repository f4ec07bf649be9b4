"""What timing the leaders against each other has shown.

Speedups from different rounds differ by more than the few percent that set the leaders apart. So one of them is the
rival, and the others are timed against it. One that is clearly faster, or as fast with fewer changes, takes its place.
"""

from collections.abc import Iterable, Mapping

from halfweave.measure.timing import EQUAL, Interval

from .measurement import MOST_CONFIRMATIONS, Measurement

CLEAR_GAIN = 1.03  # between speedups from different rounds, and over the original
# In the same rounds, however narrow the interval. Equal variants can lie 1% apart for hundreds of rounds.
_AS_FAST, _FASTER = 0.98, 1.02
_LEAST_KEPT = 0.975  # of the fastest rival's speed, over all the steps to simpler ones
_LEAST_IN_NOISE = 0.9  # of the rival's, where the interval shows no loss

Speedups = dict[str, Interval | None]  # over a rival, by the variant's id. None if the comparison gave nothing.


class Rivals:
    def __init__(self, latest: Mapping[str, Measurement], original_id: str) -> None:
        self._original_id = original_id
        ids, speedups = _comparisons(latest)
        self.ids = [ids[number] for number in sorted(ids)]  # of the rivals so far, in order
        self.number = max(ids, default=0)  # of the current one
        self.current = self.ids[-1] if ids else None
        self.against = {ids[number]: over_rival for number, over_rival in speedups.items()}  # by the rival's id
        self.speedups = speedups.get(self.number, {})  # over the current rival

        self.compared: set[str] = set()  # those that the current rival is known to match or beat, or to lose to
        self._kept = 1.0  # the current rival's share of the fastest one's speed
        for number in sorted(ids):
            over_last = speedups.get(number - 1, {}).get(ids[number])
            if over_last and self._shows_no_loss(over_last):
                self._kept = min(self._kept * over_last.value, 1)
            else:  # the last rival failed a check, so losing to it says nothing about this one
                self.compared, self._kept = set(), 1
            if timed := {key for key, speedup in speedups[number].items() if speedup}:
                self.compared |= {ids[number], *timed}

    def fastest_among(self, keys: Iterable[str]) -> dict[str, float]:
        """Those that cannot be told apart from the fastest of them, with their speedups over the current rival."""
        speedups = {key: self._speedup_if_as_fast(key) for key in keys}
        speeds = {key: speedup.value for key, speedup in speedups.items() if speedup}
        if faster := [speed for key, speed in speeds.items() if self.is_faster(key)]:
            return {key: speed for key, speed in speeds.items() if speed >= _AS_FAST * max(faster)}
        return speeds

    def _speedup_if_as_fast(self, key: str) -> Interval | None:
        if key == self.current and key in self.compared:
            return EQUAL
        return self.speedups[key] if self.is_as_fast(key) else None

    def is_as_fast(self, key: str) -> bool:
        speedup = self.speedups.get(key)
        if speedup is None:
            return False
        if key == self._original_id:  # noise alone must not cost the whole gain
            return speedup.value * CLEAR_GAIN >= 1
        return self._shows_no_loss(speedup)

    def _shows_no_loss(self, speedup: Interval) -> bool:
        if speedup.value >= 1:
            return True
        if speedup.high >= 1:
            return speedup.value >= _LEAST_IN_NOISE and self._kept * speedup.high >= _LEAST_KEPT
        return speedup.value >= _AS_FAST and self._kept * speedup.value >= _LEAST_KEPT

    def is_faster(self, key: str) -> bool:
        speedup = self.speedups.get(key)
        return speedup is not None and speedup.low > 1 and speedup.value > _FASTER


def _comparisons(latest: Mapping[str, Measurement]) -> tuple[dict[int, str], dict[int, Speedups]]:
    """Each rival's id, and the speedups over it, both by its number."""
    ids: dict[int, str] = {}
    speedups: dict[int, Speedups] = {}
    for key, variant in latest.items():
        for comparison in variant.comparisons:
            ids[comparison.number] = comparison.rival
            over_rival = speedups.setdefault(comparison.number, {})
            # A comparison that gave nothing is made once more.
            if comparison.speedup or variant.comparisons.count(comparison) > 1:
                over_rival[key] = comparison.speedup
    for number, key in ids.items():
        speedups[number] |= _from_last_timing(latest[key])
    return ids, speedups


def _from_last_timing(rival: Measurement) -> dict[str, Interval]:
    """If its longest timing shows no gain from a transformation, that overrules a comparison, which stops early."""
    if rival.ineffective_transformation is None or rival.confirmations < MOST_CONFIRMATIONS or rival.busy:
        return {}
    share = rival.speedup_from[rival.ineffective_transformation]
    return {
        rival.without_ineffective_transformation.key: Interval(
            value=1 / share.value, low=1 / share.high, high=1 / share.low
        )
    }
