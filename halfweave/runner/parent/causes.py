"""Find the sites or calls that make the original and its reference disagree."""

import math
from collections.abc import Callable, Sequence

from halfweave.core.formats import DOUBLE
from halfweave.core.variants import Variant
from halfweave.measure.disagreement import Disagreement
from halfweave.problem.space import Space
from halfweave.results.requests import CheckRequest
from halfweave.transforms.fast_math.parameters import EXACT_CALL
from halfweave.transforms.precision import EXACT

from . import batches
from .supervisor import Supervisor

_SHARE_OF_SEARCH, _MOST_SECONDS = 0.2, 20
_BUILD_SECONDS = 3  # on top of those

MeetsBudget = Callable[[Variant], bool | None]  # None once there is no time to find out


class _NoTime(Exception):
    pass


def explain(
    supervisor: Supervisor, disagreement: Disagreement, case: int | None, deadline: float = math.inf
) -> Disagreement:
    """Add its causes, as far as the device can find them in time."""
    summary, device = supervisor.summary, supervisor.device
    if disagreement.is_race or not (device and device.double):
        return disagreement
    seconds = min(_SHARE_OF_SEARCH * summary.time_limit, _MOST_SECONDS) + _BUILD_SECONDS
    deadline = min(deadline, supervisor.clock() + seconds)

    def meets_budget(variant: Variant) -> bool | None:
        if supervisor.clock() >= deadline:
            return None
        result = batches.check(supervisor, CheckRequest(variants=(variant,), case=case), deadline).get(variant.key)
        return summary.quality.is_met_by(result.error, result.share_of_change) if result else None

    return with_causes(disagreement, summary.space, meets_budget)


def with_causes(disagreement: Disagreement, space: Space, meets_budget: MeetsBudget) -> Disagreement:
    """A cause is a smallest set of changes to the original that takes it to the reference's side."""
    try:
        return _with_causes(disagreement, space, meets_budget)
    except _NoTime:  # what is left by then would blame sites that do no harm
        return disagreement


def _with_causes(disagreement: Disagreement, space: Space, meets_budget: MeetsBudget) -> Disagreement:
    # Where the original has taken the reference's place, that side is beyond the budget.
    def is_on_references_side(variant: Variant) -> bool:
        is_within_budget = meets_budget(variant)
        if is_within_budget is None:
            raise _NoTime
        return is_within_budget != disagreement.replaced

    def with_exact(calls: Sequence[str]) -> bool:
        return is_on_references_side(space.original.with_parameters(dict.fromkeys(calls, EXACT)))

    def with_double(sites: Sequence[str]) -> bool:
        return is_on_references_side(space.original.with_formats(dict.fromkeys(sites, DOUBLE)))

    calls = [call.name for call in space.offered(EXACT_CALL)]
    if calls and with_exact(calls):
        return disagreement.model_copy(update={"calls": tuple(_smallest([], calls, with_exact))})
    sites = [site.name for site in space.sites if not site.pinned and site.declared != DOUBLE]
    if sites and (disagreement.replaced or with_double(sites)):
        return disagreement.model_copy(update={"sites": tuple(_smallest([], sites, with_double))})
    return disagreement


def _smallest(given: list[str], others: list[str], suffices: Callable[[Sequence[str]], bool]) -> list[str]:
    """Those of the others that `given` cannot do without. It suffices with all of them, and not alone."""
    if len(others) == 1:
        return others
    first, second = others[: len(others) // 2], others[len(others) // 2 :]
    for half in (first, second):
        if suffices([*given, *half]):
            return _smallest(given, half, suffices)
    of_first = _smallest([*given, *second], first, suffices)
    return [*of_first, *_smallest([*given, *of_first], second, suffices)]
