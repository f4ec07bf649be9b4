"""Trials of the parameters that are tried `ON_LEADERS`.

All parameters of a type get one choice at once. Only if that is faster, and misses the budget, are they tried one by
one. At the end, the best of each type are tried together.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from halfweave.core.device_profile import Profile
from halfweave.core.variants import Variant
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.single_sites import start_of
from halfweave.search.axes import Axis, TransformationAxis, by_type, transformation_axes
from halfweave.transforms.parameters import ParameterType, Tried, stored_choices

from .combining import Chosen, applicable

_HELPS = 1.05  # times the leader's speedup
_WAITS_FOR_MEMORY = 0.7  # of the bandwidth
_FEW_FOR_A_BYTE = 2  # operations


def trials(history: History, all_axes: Sequence[Axis], profile: Profile | None) -> Iterator[Variant]:
    space, dataflow = history.summary.space, history.summary.dataflow
    axes = transformation_axes(all_axes, Tried.ON_LEADERS)
    types = list(by_type(axes))
    # The fastest may owe nothing to its formats, nor to the parameters that go with those.
    if history.eligible and stored_choices(history.eligible[0], *types):
        of_sites = {axis.name for axis in transformation_axes(all_axes) if axis.site}
        yield start_of(space).with_parameters(history.eligible[0].without_parameters(of_sites).parameters)

    for leader in _leaders(history, axes):
        to_try = applicable(axes, leader, dataflow)
        has_calls = any(axis.name in dataflow.calls for axis in to_try)
        # Where nothing can be gained, noise would still make some of them the best.
        if not space.asks_for_parameters and not _arithmetic_matters(leader, has_calls, profile):
            to_try = [axis for axis in to_try if not axis.type_.only_saves_arithmetic]
        yield from _LeaderTrials(history, leader).variants(to_try)


def _leaders(history: History, axes: Sequence[TransformationAxis]) -> list[Measurement]:
    """The fastest variant with none of these parameters, and for each type the fastest such that it applies to."""
    axes_by_type = by_type(axes)
    variants = [variant for variant in history.eligible if not stored_choices(variant, *axes_by_type)]
    leaders = variants[:1]
    for of_type in axes_by_type.values():
        for variant in variants:
            if applicable(of_type, variant, history.summary.dataflow):
                leaders.append(variant)
                break
    return list({leader.key: leader for leader in leaders}.values())


def _arithmetic_matters(leader: Measurement, has_calls: bool, profile: Profile | None) -> bool:
    work = leader.work
    if work is None:
        return True
    # A call can take as long as many operations.
    if not has_calls and work.all_operations < _FEW_FOR_A_BYTE * work.bytes:
        return False
    if profile is None or not leader.seconds:
        return True
    return work.bytes / leader.seconds <= _WAITS_FOR_MEMORY * profile.bandwidth(leader.buffer_bytes or 0)


class _LeaderTrials:
    """The trials on one leader, as far as the history tells what they are."""

    def __init__(self, history: History, leader: Measurement) -> None:
        self._history = history
        self._leader = leader

    def variants(self, axes: Sequence[TransformationAxis]) -> Iterator[Variant]:
        best_of_each: Chosen = {}
        for type_, of_type in by_type(axes).items():
            tried = list(self._of_type(type_, of_type))
            yield from map(self._leader.with_parameters, tried)
            if paying := [chosen for chosen in tried if self._pays(chosen)]:
                best = max(paying, key=self._speedup)
                best_of_each |= best
        if best_of_each:
            yield self._leader.with_parameters(best_of_each)

    def _of_type(self, type_: ParameterType[Any], axes: Sequence[TransformationAxis]) -> Iterator[Chosen]:
        offered = dict.fromkeys(choice for axis in axes for choice in axis.offered)
        in_order = [choice for choice in dict.fromkeys([*type_.choices, *offered]) if choice in offered]
        all_at_once = {choice: {axis.name: choice for axis in axes if choice in axis.offered} for choice in in_order}
        too_coarse = {choice for choice, chosen in all_at_once.items() if self._is_too_coarse(chosen)}
        for choice in type_.choices_on_leaders(in_order, too_coarse):
            yield all_at_once[choice]
            if choice in too_coarse and len(all_at_once[choice]) > 1:
                yield from self._one_by_one(all_at_once[choice])

    def _one_by_one(self, together: Chosen) -> Iterator[Chosen]:
        """Each by itself, and then more and more of those that are within the budget, the most accurate first."""
        alone = [{name: choice} for name, choice in together.items()]
        yield from alone
        if all(map(self._measured, alone)):
            so_far: Chosen = {}
            for chosen in sorted(filter(self._is_eligible, alone), key=self._loss):
                so_far = so_far | chosen
                yield so_far

    def _measured(self, chosen: Chosen) -> Measurement | None:
        return self._history.latest.get(self._leader.with_parameters(chosen).key)

    def _speedup(self, chosen: Chosen) -> float:
        measured = self._measured(chosen)
        return measured.gain if measured else 0

    def _loss(self, chosen: Chosen) -> float:
        measured = self._measured(chosen)
        return self._history.loss(measured) if measured else 0

    def _is_eligible(self, chosen: Chosen) -> bool:
        return self._leader.with_parameters(chosen).key in self._history.eligible_ids

    def _is_faster(self, chosen: Chosen) -> bool:
        return self._speedup(chosen) > _HELPS * self._leader.gain

    def _pays(self, chosen: Chosen) -> bool:
        return self._is_eligible(chosen) and self._is_faster(chosen)

    def _is_too_coarse(self, chosen: Chosen) -> bool:
        measured = self._measured(chosen)
        if measured is None or self._is_eligible(chosen):
            return False
        return measured.status == "nonfinite" or self._is_faster(chosen)
