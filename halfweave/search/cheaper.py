"""Which of the cheaper built-ins and build options to try on a search's leaders.

All calls are changed at once. Only if that is faster, and misses the budget, are they tried one by one.
"""

from collections.abc import Iterator

from halfweave.core.device_profile import Profile
from halfweave.core.formats import FLOAT, width
from halfweave.core.variants import Choice, Variant
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.singles import start_of
from halfweave.transforms.fast_math.transformation import CHEAPER_CALL, RELAXED_MATH
from halfweave.transforms.parameters import stored_choices, without
from halfweave.transforms.sums.transformation import PRIVATE_SUM

_HELPS = 1.05
_NATIVE, _MOST_CALLS = "native", 8
_WAITS_FOR_MEMORY = 0.7  # of the bandwidth
_FEW_FOR_A_BYTE = 2  # operations

Chosen = dict[str, Choice]


def cheaper_variants(history: History, profile: Profile | None) -> Iterator[Variant]:
    # The fastest may owe nothing to its formats.
    for fastest in (one for one in history.eligible[:1] if stored_choices(one, CHEAPER_CALL, RELAXED_MATH)):
        start = start_of(history.summary.space)
        yield start.with_parameters(without(fastest, PRIVATE_SUM).parameters)
    exact = [one for one in history.eligible if not stored_choices(one, CHEAPER_CALL, RELAXED_MATH)]
    # The fastest may compute its calls in double, which has no cheaper forms.
    with_calls = next((one for one in exact if _calls(history, one)), None)
    for leader in {one.key: one for one in (*exact[:1], with_calls) if one}.values():
        # Where nothing can be gained, noise would still make some of them the best.
        work = leader.work
        is_light = work and not _calls(history, leader) and work.all_operations < _FEW_FOR_A_BYTE * work.bytes
        if history.summary.space.asks_for_extras or not (is_light or _waits_for_memory(leader, profile)):
            yield from _Trials(history, leader).variants()


def with_one_more(history: History, leader: Measurement) -> Iterator[Variant]:
    """Each of its calls in the native form, by itself."""
    calls = [name for name, forms in _calls(history, leader).items() if _NATIVE in forms]
    unchanged = [name for name in calls if name not in leader.parameters]
    return (leader.with_parameters({name: _NATIVE}) for name in unchanged[:_MOST_CALLS])


def _calls(history: History, variant: Variant) -> dict[str, tuple[Choice, ...]]:
    """Those that run in float, with their choices."""
    operands = history.summary.dataflow.calls
    return {
        call.name: call.choices
        for call in history.summary.space.offered(CHEAPER_CALL)
        if call.name in operands and operands[call.name].width(variant.formats) <= width(FLOAT)
    }


def _waits_for_memory(one: Measurement, profile: Profile | None) -> bool:
    if not (profile and one.work and one.seconds):
        return False
    return one.work.bytes / one.seconds > _WAITS_FOR_MEMORY * profile.bandwidth(one.buffer_bytes or 0)


class _Trials:
    def __init__(self, history: History, leader: Measurement) -> None:
        self._history = history
        self._leader = leader
        self._eligible = history.eligible_ids

    def variants(self) -> Iterator[Variant]:
        calls = _calls(self._history, self._leader)
        forms = [
            one
            for form in CHEAPER_CALL.choices
            for one in self._of_form({name: form for name in calls if form in calls[name]})
        ]
        levels = list(self._levels())
        best = [max(filter(self._is_good, tried), key=self._gain, default={}) for tried in (forms, levels)]
        return map(self._leader.with_parameters, [*forms, *levels, best[0] | best[1]])

    def _of_form(self, every: Chosen) -> Iterator[Chosen]:
        yield every
        if len(every) < 2 or not self._is_too_coarse(every):
            return
        singles = [{name: form} for name, form in every.items()]
        yield from singles
        if all(map(self._measured, singles)):
            ladder: Chosen = {}
            for single in sorted(filter(self._holds, singles), key=self._loss):
                yield (ladder := ladder | single)

    def _levels(self) -> Iterator[Chosen]:
        """The boldest first."""
        for level in (
            level for one in self._history.summary.space.offered(RELAXED_MATH) for level in one.choices[::-1]
        ):
            yield (chosen := {RELAXED_MATH.mark: level})
            if not self._is_too_coarse(chosen):
                return

    def _measured(self, chosen: Chosen) -> Measurement | None:
        return self._history.latest.get(self._leader.with_parameters(chosen).key)

    def _gain(self, chosen: Chosen) -> float:
        return one.gain if (one := self._measured(chosen)) else 0

    def _loss(self, chosen: Chosen) -> float:
        return self._history.loss(one) if (one := self._measured(chosen)) else 0

    def _holds(self, chosen: Chosen) -> bool:
        return self._leader.with_parameters(chosen).key in self._eligible

    def _is_good(self, chosen: Chosen) -> bool:
        return self._holds(chosen) and self._gain(chosen) > _HELPS * self._leader.gain

    def _is_too_coarse(self, chosen: Chosen) -> bool:
        if (one := self._measured(chosen)) is None or self._holds(chosen):
            return False
        return one.status == "nonfinite" or one.gain > _HELPS * self._leader.gain
