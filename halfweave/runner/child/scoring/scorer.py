"""Score a variant's outputs against the reference's."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array
from halfweave.core.chunks import chunks_of, spans_of
from halfweave.core.errors import RunError
from halfweave.core.layouts import Data
from halfweave.measure.error import NonFinite
from halfweave.measure.metrics import METRICS, metric_of
from halfweave.measure.pictures import Picture, is_picture, picture_of
from halfweave.measure.spread import SpreadCounter
from halfweave.results.measurement import Evaluation, Worst

from .output_scorer import CustomMetric, GetOutputs, NoFiniteValue, OutputScorer
from .outputs import Output, scored_outputs

_SPREADS = 6  # outputs; each takes about 15 kB for each variant
_PICTURES = 2  # and each of these up to 300 kB


class Scorer:
    def __init__(
        self,
        plan: Plan,
        reference: Mapping[str, Data],
        inputs: Mapping[str, Data],
        original: GetOutputs,
        custom: CustomMetric,
    ) -> None:
        """`reference` and `original` are their outputs. The latter tell small results from rounding noise."""
        self._plan = plan
        self._inputs = inputs
        self._quality = plan.campaign.quality
        self._scorers = [OutputScorer(output, plan, reference, original, custom) for output in scored_outputs(plan)]
        if not any(scorer.reference.magnitudes.count for scorer in self._scorers):
            cause = "the reference's outputs hold nothing but NaNs and infinities; check the inputs, and that"
            raise RunError(f"{cause} the kernel reads only inside its buffers", plan.file)
        for scorer in self._scorers:
            # A stencil's output may start empty, and get its data from the buffer that it is swapped with.
            own = scorer.output.buffer
            for buffer in (own, *sorted(plan.partners[own] - {own})):
                start = self._start_of(scorer.output, buffer)
                if start is not None and any(chunk.any() for chunk in chunks_of(start)):
                    scorer.note_start(start)
                    if buffer == own:
                        break

    def _start_of(self, output: Output, buffer: str) -> Array | None:
        """The output's values in this buffer before a pass, or None if they are zeros."""
        data = self._inputs[buffer]
        return output.values_in(data) if output.leaf.path in data else None

    @cached_property
    def huge_elements(self) -> dict[str, int]:
        """How many of each output's values are scored apart."""
        counts = {scorer.output.label: scorer.reference.huge_values for scorer in self._scorers}
        return {label: count for label, count in counts.items() if count}

    def warnings(self) -> list[str]:
        warnings = [self._warning_on(scorer) for scorer in self._scorers]
        return [*filter(None, warnings), *self._loose_budget_warning()]

    def _warning_on(self, scorer: OutputScorer) -> str | None:
        output, reference = scorer.output, scorer.reference
        subject = f"the reference's output '{output.label}'"
        if reference.left_out:
            share = f"{reference.left_out:,} of its {reference.values.size:,} values"
            return f"{subject} is not finite in {share}, which are left out of the error"
        if output.label != output.buffer:  # a field or a component may well be unused
            return None
        if not reference.magnitudes.largest:
            return f"{subject} is all zeros; does a kernel write it?"
        idle = _idle_share(self._start_of(output, output.buffer), reference.values)
        if 0.5 < idle < 1:
            return (
                f"the reference leaves the last {int(100 * idle)}% of the output '{output.label}' as it was,"
                " which dilutes the error; is its shape right?"
            )
        return None

    def _loose_budget_warning(self) -> list[str]:
        """An absolute budget can be larger than the results themselves."""
        goal = self._quality.goal
        if goal.budget is None or any(scorer.starts_from_data for scorer in self._scorers):
            return []
        wanted = [scorer.reference.values for scorer in self._scorers]
        zeros = [np.broadcast_to(np.zeros((), values.dtype), values.shape) for values in wanted]
        error = self._score(zeros, every_metric=False).error
        if error is None or not goal.met_by(error):
            return []
        return [f"outputs of nothing but zeros would meet the budget too, with an error of {error:.3g}; tighten it"]

    def pictures(self, outputs: Mapping[str, Data], *, with_reference: bool) -> dict[str, Picture]:
        shown = [scorer for scorer in self._scorers if is_picture(scorer.output.shape)][:_PICTURES]
        return {
            scorer.output.label: picture_of(
                scorer.output.of(outputs), scorer.reference.values, scorer.output.shape, with_reference=with_reference
            )
            for scorer in shown
        }

    def score(self, outputs: Mapping[str, Data], *, every_metric: bool) -> Evaluation:
        return self._score([scorer.output.of(outputs) for scorer in self._scorers], every_metric=every_metric)

    def _score(self, outputs: Sequence[Array], *, every_metric: bool) -> Evaluation:
        metrics, counted, worst, spreads, shares = {}, {}, {}, {}, {}
        for scorer, values in zip(self._scorers, outputs, strict=True):
            output, label, reference = scorer.output, scorer.output.label, scorer.reference
            spread = None
            if every_metric:
                spread = SpreadCounter(metric_of(scorer.metric).distance, self._plan.shapes[output.buffer], values.size)
            try:
                scores = scorer.score(values, METRICS if every_metric else [scorer.metric], spread)
            except NonFinite as error:
                return Evaluation(status="nonfinite", message=_nonfinite_message(error, output, values.size))
            except NoFiniteValue:
                message = f"the metric's function gives no finite value for {label}"
                return Evaluation(status="nonfinite", message=message)
            figures = scores.figures
            metrics[label] = {name: metric_of(name).worst(group[name] for group in figures) for name in figures[0]}
            counted[label] = metrics[label][scorer.metric]
            share = scorer.share_of_change(figures)
            if share is not None:
                shares[label] = share
            position = scorer.worst_position(scores)
            if position is not None:
                got, wanted = _number(values.flat[position]), _number(reference.values.flat[position])
                worst[label] = Worst(output=label, index=_index(output, position), got=got, reference=wanted)
                if spread:
                    spreads[label] = spread.spread()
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


def _nonfinite_message(error: NonFinite, output: Output, size: int) -> str:
    element = f"{output.label}{list(_index(output, error.index))}"
    first = f"{element} is {error.got:g} where the reference has {error.wanted:g}"
    return f"{first} ({error.count:,} such values of {size:,})"


def _index(output: Output, position: int) -> tuple[int, ...]:
    return output.in_buffer(tuple(map(int, np.unravel_index(position, output.shape))))


def _number(value: np.generic) -> int | float:
    return int(value.item()) if value.dtype.kind in "iu" else float(value.astype(np.float64))


def _idle_share(before: Array | None, after: Array) -> float:
    """The share of the values behind the last one that changed. Zeros there add nothing to a norm, and do not count."""
    if before is None or before.size != after.size:
        return 0
    idle, is_any_set = 0, False
    before, after = np.flip(before), np.flip(after)
    for span in spans_of(before, after):
        values = after[span].reshape(-1)
        has_changed = before[span].reshape(-1) != values
        count = int(np.argmax(has_changed)) if has_changed.any() else values.size
        idle, is_any_set = idle + count, is_any_set or bool(values[:count].any())
        if count < values.size:
            return idle / after.size if is_any_set else 0
    return 0
