"""Score one output against its reference, by the campaign's rule for it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array, as_doubles
from halfweave.core.formats import FORMATS
from halfweave.core.layouts import Data
from halfweave.measure.error import NonFinite, OutputComparison
from halfweave.measure.metrics import CUSTOM
from halfweave.measure.outliers import huge_from, may_be_rounding
from halfweave.measure.spread import SpreadCounter
from halfweave.measure.whole_reference import Figures, Scores, WholeReference

from .outputs import Output

_NOISE = 0.1  # an NRMSE from which the original cannot be said to compute some values at all
_MOST_KEPT_VALUES = 2**23  # in all outputs

CustomMetric = Callable[[Array, Array], float | None]  # of an output against its reference; None if it is not finite
GetOutputs = Callable[[], Mapping[str, Data]]  # takes a pass, so it is called only if need be


class NoFiniteValue(Exception):
    """The custom metric has none."""


class OutputScorer:
    def __init__(
        self, output: Output, plan: Plan, outputs: Mapping[str, Data], original: GetOutputs, custom: CustomMetric
    ) -> None:
        """`outputs` are all of the reference's."""
        self.output = output
        self._quality = plan.campaign.quality
        self._custom = custom
        rule = self._quality.rule_for(output.label)
        self.metric = rule.metric
        is_small = sum(values.size for data in outputs.values() for values in data.values()) <= _MOST_KEPT_VALUES
        self.reference = WholeReference(output.of(outputs), output.leaf.base, rule.settings, keeps_chunks=is_small)
        largest_first = reversed(huge_from(self.reference.magnitudes))
        starts = sorted(takewhile(lambda start: not self._is_noise_below(start, original), largest_first))
        self.reference.split_at(starts)
        self._untouched: list[list[float]] = []  # for each way of leaving it as it was, each group's figure

    def note_start(self, values: Array) -> None:
        """Tell it values that the output would hold if no kernel did anything."""
        with suppress(NonFinite, NoFiniteValue):
            # A transform and its inverse change nothing, though double leaves a trace that float cannot hold.
            if self.reference.declared in FORMATS and self.reference.holds_for_all(values, _is_reference_rounded):
                return
            self._untouched.append([group[self.metric] for group in self.score(values, [self.metric]).figures])

    @property
    def starts_from_data(self) -> bool:
        return bool(self._untouched)

    def score(self, values: Array, metrics: Iterable[str], spread: SpreadCounter | None = None) -> Scores:
        """A custom metric always gets the whole output."""
        scores = self.reference.score(values, [name for name in metrics if name != CUSTOM], self.metric, spread)
        if self.metric != CUSTOM:
            return scores
        shape = self.output.shape
        figure = self._custom(_shaped(values, shape), _shaped(self.reference.values, shape))
        if figure is None:
            raise NoFiniteValue
        return scores._replace(figures=[group | {CUSTOM: figure} for group in scores.figures])

    def share_of_change(self, figures: Sequence[Figures]) -> float | None:
        shares = (
            self._quality.share_of_untouched(self.output.label, group[self.metric], untouched)
            for start in self._untouched
            for group, untouched in zip(figures, start, strict=True)
        )
        return max((share for share in shares if share is not None), default=None)

    def worst_position(self, scores: Scores) -> int | None:
        """The position of the value that is furthest off, in the group that decides the error."""
        if len(scores.figures) == 1:
            return scores.worst[0]
        losses = [self._quality.loss_of(self.output.label, group[self.metric]) for group in scores.figures]
        return scores.worst[int(np.argmax(losses))]

    def _is_noise_below(self, start: float, original: GetOutputs) -> bool:
        """Whether the smaller values are only the large ones' rounding, as around the peaks of a spectrum."""
        reference = self.reference
        if not may_be_rounding(reference.magnitudes, start, reference.declared):
            return False
        reference.split_at([start])
        with suppress(NonFinite):
            return reference.score(self.output.of(original()), ["nrmse"], "nrmse").figures[0]["nrmse"] > _NOISE
        return False


def _is_reference_rounded(comparison: OutputComparison) -> bool:
    return np.array_equal(comparison.got, comparison.reference.rounded)


def _shaped(values: Array, shape: tuple[int, ...]) -> Array:
    """The values for a custom metric, in a type in which a difference does not wrap around."""
    wide = values.astype(np.int64) if np.can_cast(values.dtype, np.int64) else as_doubles(values)
    return wide.reshape(shape)
