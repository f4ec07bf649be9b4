"""Trials of the parameters that are tried `ON_DISAGREEMENT`: where they make the original agree with its reference."""

from collections.abc import Iterator

from halfweave.core.variants import Choice, Variant
from halfweave.results.history import History
from halfweave.results.single_sites import start_of
from halfweave.transforms.parameters import Tried, stored_choices
from halfweave.transforms.registry import types_tried

_LEADERS = 6
_NO_WORSE = 1.5  # times the original's error: the disagreement's cause may be all that is wrong with such a variant


def first_trials(history: History) -> Iterator[Variant]:
    """The remedy on the original's formats."""
    if remedy := _remedy(history):
        yield start_of(history.summary.space).with_parameters(remedy)


def trials_on_leaders(history: History) -> Iterator[Variant]:
    """The remedy on the fastest variants that are about as far off as the original."""
    # Against the original itself, the variants with the remedy are the ones that are off.
    if all(disagreement.replaced for _, disagreement in history.disagreements if disagreement.calls):
        return
    most = _NO_WORSE * history.loss(history.latest[history.original_id])
    types = types_tried(Tried.ON_DISAGREEMENT)
    variants = [
        variant
        for variant in history.successful
        if history.loss(variant) <= most and not stored_choices(variant, *types)
    ]
    variants.sort(key=lambda variant: -history.gain(variant))
    remedy = _remedy(history)
    for variant in variants[:_LEADERS]:
        yield variant.with_parameters(remedy)


def _remedy(history: History) -> dict[str, Choice]:
    """The first choice of each parameter that a disagreement names as its cause."""
    offered = history.summary.space.offered(*types_tried(Tried.ON_DISAGREEMENT))
    choices = {parameter.name: parameter.choices[0] for parameter in offered}
    causes = (name for _, disagreement in history.disagreements for name in disagreement.calls)
    return {name: choices[name] for name in causes if name in choices}
