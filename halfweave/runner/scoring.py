"""Score a variant's outputs against the reference's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array, as_doubles
from halfweave.core.errors import RunError
from halfweave.core.formats import FORMATS, dtype_of
from halfweave.core.layouts import Data
from halfweave.measure.error import CUSTOM, METRICS, Comparison, NonFinite, Reference
from halfweave.measure.outliers import huge_from
from halfweave.measure.pictures import Picture, is_picture, picture_of
from halfweave.measure.spread import spread_of
from halfweave.results.measurement import Evaluation, Worst

from .outputs import Output, scored_outputs

_SPREADS = 6  # outputs; each takes about 15 kB for each variant
_PICTURES = 2  # and each of these up to 300 kB
_NOISE = 0.1  # an NRMSE from which the original cannot be said to compute some values at all
_ROUNDINGS = 64  # of the largest value, which is what noise stays under

CustomMetric = Callable[[Array, Array], float | None]  # of an output against its reference; None if it is not finite
Figures = dict[str, float]  # by metric
Outputs = Callable[[], Mapping[str, Data]]  # takes a pass, so it is called only if need be


class _NoFiniteValue(Exception):
    """The custom metric has none."""


class _OutputScorer:
    def __init__(self, output: Output, plan: Plan, reference: Array, original: Outputs, custom: CustomMetric) -> None:
        self.output = output
        self._quality = plan.campaign.quality
        self._custom = custom
        rule = self._quality.rule_for(output.label)
        self.metric = rule.metric
        self.reference = Reference(reference, output.leaf.base, rule.settings)
        self._groups = self._grouped(original)
        self._untouched: list[list[float]] = []  # for each way of leaving it as it was, each group's figure

    def note_start(self, values: Array) -> None:
        """It would hold these if no kernel did anything."""
        with suppress(NonFinite, _NoFiniteValue):
            comparison = self.reference.against(values)
            # A transform and its inverse change nothing, though double leaves a trace that float cannot hold.
            if self.reference.declared in FORMATS and np.array_equal(comparison.got, self.reference.rounded):
                return
            self._untouched.append([group[self.metric] for group in self.figures(values, comparison, [self.metric])])

    @property
    def starts_from_data(self) -> bool:
        return bool(self._untouched)

    def figures(self, values: Array, comparison: Comparison, metrics: Iterable[str]) -> list[Figures]:
        """Of the huge elements and of the rest, or else of all. A custom metric always gets the whole output."""
        built_in = [name for name in metrics if name != CUSTOM]
        parts = [Comparison(comparison.got[members], reference) for members, reference in self._groups]
        figures = [part.figures(built_in) for part in parts or [comparison]]
        if self.metric == CUSTOM:
            shape = self.output.shape
            if (figure := self._custom(_shaped(values, shape), _shaped(self.reference.all, shape))) is None:
                raise _NoFiniteValue
            figures = [group | {CUSTOM: figure} for group in figures]
        return figures

    def share_of_change(self, figures: Sequence[Figures]) -> float | None:
        shares = (
            self._quality.share_of_untouched(self.output.label, group[self.metric], untouched)
            for start in self._untouched
            for group, untouched in zip(figures, start, strict=True)
        )
        return max((share for share in shares if share is not None), default=None)

    def worst_position(self, comparison: Comparison, figures: Sequence[Figures]) -> int | None:
        """Among the values that decide the error."""
        if not self._groups:
            return comparison.worst(self.metric)
        losses = [self._quality.loss_of(self.output.label, group[self.metric]) for group in figures]
        return comparison.worst(self.metric, among=self._groups[int(np.argmax(losses))][0])

    @property
    def huge_elements(self) -> int:
        return sum(members.size for members, _ in self._groups[1:])

    def _grouped(self, original: Outputs) -> list[tuple[Array, Reference]]:
        """The positions of the ordinary values, then those of each group of huge ones. Empty if none are huge."""
        reference = self.reference
        largest_first = reversed(huge_from(reference.magnitudes))
        starts = sorted(takewhile(lambda start: not self._is_noise_below(start, original), largest_first))
        if not starts:
            return []
        group_of = np.searchsorted(starts, reference.magnitudes, side="right")
        groups = (np.flatnonzero(group_of == group) for group in range(len(starts) + 1))
        return [(members, reference.part(members)) for members in groups]

    def _is_noise_below(self, start: float, original: Outputs) -> bool:
        """As around the peaks of a spectrum: only the rounding of the large values, which no format reproduces."""
        reference = self.reference
        if reference.declared not in FORMATS:
            return False
        members = np.flatnonzero(reference.magnitudes < start)
        rounding = float(np.finfo(dtype_of(reference.declared)).eps) * start
        # Next to a marker, even wrong values are far smaller than its rounding.
        if not rounding / _ROUNDINGS**3 < reference.magnitudes[members].max() < _ROUNDINGS * rounding:
            return False
        with suppress(NonFinite):
            got = reference.against(self.output.of(original())).got[members]
            return Comparison(got, reference.part(members)).figures(["nrmse"])["nrmse"] > _NOISE
        return False


class Scorer:
    def __init__(
        self,
        plan: Plan,
        reference: Mapping[str, Data],
        inputs: Mapping[str, Data],
        original: Outputs,
        custom: CustomMetric,
    ) -> None:
        """`reference` and `original` are their outputs. The latter tell small results from rounding noise."""
        self._plan = plan
        self._inputs = inputs
        self._quality = plan.campaign.quality
        self._scorers = [
            _OutputScorer(output, plan, output.of(reference), original, custom) for output in scored_outputs(plan)
        ]
        if not any(scorer.reference.values.size for scorer in self._scorers):
            cause = "the reference's outputs hold nothing but NaNs and infinities; check the inputs, and that"
            raise RunError(f"{cause} the kernel reads only inside its buffers", plan.file)
        for scorer in self._scorers:
            # A stencil's output may start empty, and get its data from the buffer that it is swapped with.
            own = scorer.output.buffer
            for buffer in (own, *sorted(plan.partners[own] - {own})):
                if (start := self._start_of(scorer.output, buffer)) is not None and start.any():
                    scorer.note_start(start)
                    if buffer == own:
                        break

    def _start_of(self, output: Output, buffer: str) -> Array | None:
        """None if it starts as zeros."""
        data = self._inputs[buffer]
        return output.values_in(data) if output.leaf.path in data else None

    @cached_property
    def huge_elements(self) -> dict[str, int]:
        """How many of each output's values are scored apart."""
        return {scorer.output.label: scorer.huge_elements for scorer in self._scorers if scorer.huge_elements}

    def warnings(self) -> list[str]:
        found = []
        for scorer in self._scorers:
            output, reference = scorer.output, scorer.reference
            what, is_whole = f"the reference's output '{output.label}'", output.label == output.buffer
            if reference.left_out:
                share = f"{reference.left_out:,} of its {reference.all.size:,} values"
                found.append(f"{what} is not finite in {share}, which are left out of the error")
            elif is_whole and not reference.values.any():
                found.append(f"{what} is all zeros; does a kernel write it?")
            elif is_whole and 0.5 < (idle := _idle_share(self._start_of(output, output.buffer), reference.all)) < 1:
                found.append(
                    f"the reference leaves the last {int(100 * idle)}% of the output '{output.label}' as it was,"
                    " which dilutes the error; is its shape right?"
                )
        return found + self._loose_budget_warning()

    def _loose_budget_warning(self) -> list[str]:
        """An absolute budget can be larger than the results themselves."""
        goal = self._quality.goal
        if goal.budget is None or any(scorer.starts_from_data for scorer in self._scorers):
            return []
        error = self._score([np.zeros_like(scorer.reference.all) for scorer in self._scorers], False).error
        if error is None or not goal.met_by(error):
            return []
        return [f"outputs of nothing but zeros would meet the budget too, with an error of {error:.3g}; tighten it"]

    def pictures(self, outputs: Mapping[str, Data], *, with_reference: bool) -> dict[str, Picture]:
        shown = [scorer for scorer in self._scorers if is_picture(scorer.output.shape)][:_PICTURES]
        return {
            scorer.output.label: picture_of(
                scorer.output.of(outputs), scorer.reference.all, scorer.output.shape, with_reference=with_reference
            )
            for scorer in shown
        }

    def score(self, outputs: Mapping[str, Data], *, every_metric: bool) -> Evaluation:
        return self._score([scorer.output.of(outputs) for scorer in self._scorers], every_metric)

    def _score(self, outputs: Sequence[Array], every_metric: bool) -> Evaluation:
        metrics, counted, worst, spreads, shares = {}, {}, {}, {}, {}
        for scorer, values in zip(self._scorers, outputs, strict=True):
            output, label, reference = scorer.output, scorer.output.label, scorer.reference
            try:
                comparison = reference.against(values)
                figures = scorer.figures(values, comparison, METRICS if every_metric else [scorer.metric])
            except NonFinite as found:
                element = f"{label}{list(_index(output, found.index))}"
                first = f"{element} is {found.got:g} where the reference has {found.wanted:g}"
                return Evaluation(
                    status="nonfinite", message=f"{first} ({found.count:,} such values of {values.size:,})"
                )
            except _NoFiniteValue:
                return Evaluation(
                    status="nonfinite", message=f"the metric's function gives no finite value for {label}"
                )
            metrics[label] = {
                name: (min if name == "psnr" else max)(group[name] for group in figures) for name in figures[0]
            }
            counted[label] = metrics[label][scorer.metric]
            if (share := scorer.share_of_change(figures)) is not None:
                shares[label] = share
            if (at := scorer.worst_position(comparison, figures)) is not None:
                got, wanted = (_number(array.flat[at]) for array in (values, reference.all))
                worst[label] = Worst(output=label, index=_index(output, at), got=got, reference=wanted)
                if every_metric:
                    distances = comparison.distances(scorer.metric)
                    spreads[label] = spread_of(*distances, reference.finite, self._plan.shapes[output.buffer])
        worst_first = sorted(spreads, key=lambda label: -self._quality.loss_of(label, counted[label]))
        return Evaluation(
            status="ok",
            error=self._quality.error_of(counted),
            outputs=metrics,
            shares_of_change=shares,
            worst=worst[self._quality.deciding({label: counted[label] for label in worst})],
            worst_of_each=worst if self._quality.outputs else {},
            spreads={label: spreads[label] for label in worst_first[:_SPREADS]},
        )


def _index(output: Output, position: int) -> tuple[int, ...]:
    return output.in_buffer(tuple(map(int, np.unravel_index(position, output.shape))))


def _shaped(values: Array, shape: tuple[int, ...]) -> Array:
    """In a type in which a difference does not wrap around."""
    return (values.astype(np.int64) if np.can_cast(values.dtype, np.int64) else as_doubles(values)).reshape(shape)


def _number(value: np.generic) -> int | float:
    return int(value.item()) if value.dtype.kind in "iu" else float(value.astype(np.float64))


def _idle_share(before: Array | None, after: Array) -> float:
    """Of the values behind the last one that changed. Zeros there add nothing to a norm, and do not count."""
    if before is None or before.size != after.size:
        return 0
    idle = int(np.argmax((before.reshape(-1) != after)[::-1]))
    return idle / after.size if after[after.size - idle :].any() else 0
