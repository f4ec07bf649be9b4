"""A variant's runs that end before its pass does: its screening, and those that show how its error grows."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cachetools import LRUCache

from halfweave.campaign.parts import Part
from halfweave.core.variants import Variant
from halfweave.measure.passes import ErrorSoFar
from halfweave.results.measurement import Evaluation
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.input_sets import InputSet

from .choice import Parts
from .errors import PartErrors, PartResult

_ON_THE_WAY = 1 / 8  # the longest part before a whole pass. A longer one would cost more than giving up there saves.
_WHOLE = Part(share=1)


class Extent(NamedTuple):
    """How much of the pass an evaluation is from. These are fields of a `Measurement`."""

    screened_on: float | None = None
    first_errors: tuple[ErrorSoFar, ...] = ()
    gave_up: Literal["error", "time"] | None = None
    growth: tuple[ErrorSoFar, ...] = ()


class ShortRuns:
    def __init__(self, inputs: InputSet, parts: Parts) -> None:
        self._plan = inputs.workload.plan
        self._parts = parts
        self._errors = PartErrors(inputs, parts)
        self._known: LRUCache[tuple[str, Part], PartResult | None] = LRUCache(256)

    def screen(self, variant: Variant, executable: Executable) -> tuple[Evaluation, Extent] | None:
        """None if no part can be scored."""
        results = []
        for part in self._parts.for_screening:
            if result := self._errors.error_of(variant, executable, part, sampled=True):
                results.append(result)
                if result.evaluation.status != "ok":
                    break
        if not results:
            return None
        return results[-1].evaluation, Extent(screened_on=results[-1].share, first_errors=_points(results))

    def give_up_early(self, variant: Variant, executable: Executable, most: float) -> tuple[Evaluation, Extent] | None:
        """Make longer and longer runs. None unless the error of one has more than this loss, and is growing."""
        if self._plan.unrolled is None:
            return None  # a solver may be far from the reference on its way, and still end close to it
        goal, results = self._plan.campaign.quality.goal, []
        for result in self._along_pass(variant, executable, _ON_THE_WAY):
            results.append(result)
            losses = [goal.loss(point.error) for point in _points(results)]
            is_growing = len(losses) > 1 and losses[-1] > losses[-2]
            if result.evaluation.status != "ok" or (is_growing and losses[-1] > most):
                return result.evaluation, Extent(screened_on=result.share, gave_up="error", growth=_points(results))
        return None

    def growth(
        self, variant: Variant, executable: Executable, error: float, *, only_end: bool
    ) -> tuple[ErrorSoFar, ...]:
        """The `executable` has made a whole pass, with this error."""
        points = () if only_end else _points(list(self._along_pass(variant, executable, 1)))
        launches = executable.record.launches.total()
        points = tuple(point for point in points if point.launches < launches)
        if points and self._plan.campaign.quality.reference_file:
            # All points have to be against the same reference.
            last = self._errors.error_of(variant, executable, _WHOLE, sampled=False)
            if last is None or last.evaluation.error is None:
                return ()
            error = last.evaluation.error
        return *points, ErrorSoFar(share=1, launches=launches, error=error)

    def _along_pass(self, variant: Variant, executable: Executable, longest: float) -> Iterator[PartResult]:
        launches = 0
        for part in self._parts.for_growth:
            if part.share > longest:
                break
            if (variant.key, part) not in self._known:
                self._known[variant.key, part] = self._errors.error_of(variant, executable, part, sampled=False)
            result = self._known[variant.key, part]
            if result and result.launches > launches:
                launches = result.launches
                yield result


def _points(results: Sequence[PartResult]) -> tuple[ErrorSoFar, ...]:
    return tuple(result.point for result in results if result.evaluation.status == "ok")
