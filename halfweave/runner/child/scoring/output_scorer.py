"""Score one output against its reference, with its huge values apart from the rest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array, as_doubles
from halfweave.core.formats import FORMATS
from halfweave.core.layouts import Data
from halfweave.measure.error import NonFinite, OutputComparison, Reference
from halfweave.measure.metrics import CUSTOM
from halfweave.measure.outliers import groups_by_magnitude, huge_from, may_be_rounding

from .outputs import Output

_NOISE = 0.1  # an NRMSE from which the original cannot be said to compute some values at all

CustomMetric = Callable[[Array, Array], float | None]  # of an output against its reference; None if it is not finite
Figures = dict[str, float]  # by metric
GetOutputs = Callable[[], Mapping[str, Data]]  # takes a pass, so it is called only if need be


class NoFiniteValue(Exception):
    """The custom metric has none."""


class OutputScorer:
    def __init__(
        self, output: Output, plan: Plan, reference: Array, original: GetOutputs, custom: CustomMetric
    ) -> None:
        self.output = output
        self._quality = plan.campaign.quality
        self._custom = custom
        rule = self._quality.rule_for(output.label)
        self.metric = rule.metric
        self.reference = Reference(reference, output.leaf.base, rule.settings)
        self._groups = self._grouped(original)
        self._untouched: list[list[float]] = []  # for each way of leaving it as it was, each group's figure

    def note_start(self, values: Array) -> None:
        """Tell it values that the output would hold if no kernel did anything."""
        with suppress(NonFinite, NoFiniteValue):
            comparison = self.reference.against(values)
            # A transform and its inverse change nothing, though double leaves a trace that float cannot hold.
            if self.reference.declared in FORMATS and np.array_equal(comparison.got, self.reference.rounded):
                return
            self._untouched.append([group[self.metric] for group in self.figures(values, comparison, [self.metric])])

    @property
    def starts_from_data(self) -> bool:
        return bool(self._untouched)

    def figures(self, values: Array, comparison: OutputComparison, metrics: Iterable[str]) -> list[Figures]:
        """The figures of each group of values, or else of all. A custom metric always gets the whole output."""
        built_in = [name for name in metrics if name != CUSTOM]
        parts = [OutputComparison(comparison.got[members], reference) for members, reference in self._groups]
        figures = [part.figures(built_in) for part in parts or [comparison]]
        if self.metric == CUSTOM:
            shape = self.output.shape
            figure = self._custom(_shaped(values, shape), _shaped(self.reference.all, shape))
            if figure is None:
                raise NoFiniteValue
            figures = [group | {CUSTOM: figure} for group in figures]
        return figures

    def share_of_change(self, figures: Sequence[Figures]) -> float | None:
        shares = (
            self._quality.share_of_untouched(self.output.label, group[self.metric], untouched)
            for start in self._untouched
            for group, untouched in zip(figures, start, strict=True)
        )
        return max((share for share in shares if share is not None), default=None)

    def worst_position(self, comparison: OutputComparison, figures: Sequence[Figures]) -> int | None:
        """The position of the value that is furthest off, in the group that decides the error."""
        if not self._groups:
            return comparison.worst(self.metric)
        losses = [self._quality.loss_of(self.output.label, group[self.metric]) for group in figures]
        members, _ = self._groups[int(np.argmax(losses))]
        return comparison.worst(self.metric, among=members)

    @property
    def huge_elements(self) -> int:
        return sum(members.size for members, _ in self._groups[1:])

    def _grouped(self, original: GetOutputs) -> list[tuple[Array, Reference]]:
        """The positions of the ordinary values, then those of each group of huge ones. Empty if none are huge."""
        reference = self.reference
        largest_first = reversed(huge_from(reference.magnitudes))
        starts = sorted(takewhile(lambda start: not self._is_noise_below(start, original), largest_first))
        return [(members, reference.part(members)) for members in groups_by_magnitude(reference.magnitudes, starts)]

    def _is_noise_below(self, start: float, original: GetOutputs) -> bool:
        """Whether the smaller values are only the large ones' rounding, as around the peaks of a spectrum."""
        reference = self.reference
        if not may_be_rounding(reference.magnitudes, start, reference.declared):
            return False
        members = np.flatnonzero(reference.magnitudes < start)
        with suppress(NonFinite):
            got = reference.against(self.output.of(original())).got[members]
            return OutputComparison(got, reference.part(members)).figures(["nrmse"])["nrmse"] > _NOISE
        return False


def _shaped(values: Array, shape: tuple[int, ...]) -> Array:
    """The values for a custom metric, in a type in which a difference does not wrap around."""
    wide = values.astype(np.int64) if np.can_cast(values.dtype, np.int64) else as_doubles(values)
    return wide.reshape(shape)
