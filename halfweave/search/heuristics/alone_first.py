"""Trials of the parameters that are tried `ALONE_FIRST`.

Each choice is measured by itself on the original's formats. What is faster there, and within the budget, goes on to be
combined with the others, and with the leaders' formats.
"""

from collections.abc import Iterable, Iterator

from halfweave.core.variants import Choice, Variant
from halfweave.results.history import History
from halfweave.results.single_sites import start_of
from halfweave.search.axes import Axis, TransformationAxis, by_type, transformation_axes
from halfweave.transforms.parameters import Tried, stored_choices

from .combining import can_take

_KEPT = 3  # choices of each parameter. Errors add up, so the fastest alone may be too much together with others.
_FASTEST_LEADERS = 2


def first_trials(history: History, all_axes: Iterable[Axis]) -> Iterator[Variant]:
    """Each choice by itself."""
    axes = transformation_axes(all_axes, Tried.ALONE_FIRST)
    start = start_of(history.summary.space)
    for axis in axes:
        for choice in axis.type_.first_choices(axis.offered):
            yield start.with_parameters({axis.name: choice})
    for axis in axes:
        ids = _ids_alone(start, axis)
        losses = {choice: history.loss(history.latest[key]) for choice, key in ids.items() if key in history.latest}
        for choice in axis.type_.later_choices(axis.offered, losses):
            yield start.with_parameters({axis.name: choice})


def combined_trials(history: History, all_axes: Iterable[Axis]) -> Iterator[Variant]:
    """The choices that paid by themselves, with each other and on the leaders."""
    axes = transformation_axes(all_axes, Tried.ALONE_FIRST)
    start = start_of(history.summary.space)
    faster = [variant for variant in history.eligible if variant.clearly_faster]
    paying = _paying_choices(axes, start, faster)
    if not paying:
        return
    # Every parameter's fastest choice, then every second fastest, and so on, and then each fastest by itself.
    combinations = [
        {name: choices[min(rank, len(choices) - 1)] for name, choices in paying.items()} for rank in range(_KEPT)
    ]
    combinations += [{name: choices[0]} for name, choices in paying.items()]

    types = list(by_type(axes))
    leaders = [
        variant
        for variant in faster
        if not stored_choices(variant, *types) and all(can_take(variant, type_) for type_ in types)
    ]
    # The fastest may have used up the budget, which the most accurate has not.
    most_accurate = sorted(leaders, key=history.loss)[:1]
    for base in (start, *leaders[:_FASTEST_LEADERS], *most_accurate):
        for combination in combinations:
            yield base.with_parameters(combination)


def _paying_choices(
    axes: Iterable[TransformationAxis], start: Variant, faster: Iterable[Variant]
) -> dict[str, list[Choice]]:
    """By the parameter's name, the choices that are among the faster variants by themselves, in that order."""
    rank_of = {variant.key: rank for rank, variant in enumerate(faster)}
    paying = {}
    for axis in axes:
        ranks = {choice: rank_of[key] for choice, key in _ids_alone(start, axis).items() if key in rank_of}
        if ranks:
            paying[axis.name] = sorted(ranks, key=ranks.__getitem__)
    return paying


def _ids_alone(start: Variant, axis: TransformationAxis) -> dict[Choice, str]:
    """For each choice, the id of the variant that changes nothing else."""
    return {choice: start.with_parameters({axis.name: choice}).key for choice in axis.offered}
