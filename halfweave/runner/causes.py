"""Find the sites or calls that make the original and its reference disagree."""

from collections.abc import Callable, Sequence

from ..extras import EXACT
from ..formats import DOUBLE
from ..measurement import Disagreement
from ..space import Space
from ..variant import Variant

Holds = Callable[[Variant], bool | None]  # whether a variant meets the budget; None once there is no time to find out


def with_causes(disagreement: Disagreement, space: Space, holds: Holds) -> Disagreement:
    """A cause is a smallest set of changes to the original that takes it to the reference's side."""
    # Where the original has taken the reference's place, that side is beyond the budget.
    on_that_side = not disagreement.replaced

    def with_exact(calls: Sequence[str]) -> bool:
        return holds(space.original.with_parameters(dict.fromkeys(calls, EXACT))) is on_that_side

    def with_double(sites: Sequence[str]) -> bool:
        return holds(space.original.with_formats(dict.fromkeys(sites, DOUBLE))) is on_that_side

    if (calls := [call.name for call in space.offered("exact")]) and with_exact(calls):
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
