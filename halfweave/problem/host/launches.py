"""Count the launches of a campaign's pass, without running it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from halfweave.campaign import steps
from halfweave.campaign.expressions import Expression, Scope
from halfweave.campaign.plan import Plan
from halfweave.campaign.steps import names_set_by_let
from halfweave.campaign.walk import Action, Call, loop_range
from halfweave.core.errors import InputError

from .sizes import Launches, PassSizes, Size

_MOST_SIZES = 4  # of one kernel, that are listed one by one

_Sizes = tuple[tuple[int, ...], tuple[int, ...] | None]  # global and local


def sizes_of_pass(plan: Plan) -> PassSizes:
    constants = plan.campaign.constants
    if plan.unrolled:
        launches = tuple(_counted(plan.unrolled[0]))
    else:
        assigned = set(names_set_by_let(plan.steps))
        fixed = {name: value for name, value in constants.items() if name not in assigned}
        launches = tuple(_bounded(plan.steps, fixed, 1, is_exact=True))
    written = {name: value if math.isfinite(value) else str(value) for name, value in constants.items()}
    return PassSizes(launches=launches, shapes=plan.shapes, constants=written)


def _counted(actions: Iterable[Action]) -> Iterator[Launches]:
    """The launches of a pass whose every step is known beforehand."""
    # By kernel, number of dimensions, and whether the driver picks the local size.
    groups: dict[tuple[str, int, bool], Counter[_Sizes]] = defaultdict(Counter)
    for call in actions:
        if isinstance(call, Call):
            groups[call.kernel, len(call.global_), call.local is None][call.global_, call.local] += 1
    for (kernel, _, _), counts in groups.items():
        if len(counts) <= _MOST_SIZES:
            for (global_, local), count in counts.items():
                yield Launches(kernel=kernel, count=count, global_size=global_, local_size=local)
            continue
        least_global, greatest_global = _extremes([global_ for global_, _ in counts])
        least_local, greatest_local = _extremes([local for _, local in counts if local])
        yield Launches(
            kernel=kernel,
            count=counts.total(),
            global_size=greatest_global,
            local_size=greatest_local or None,
            least_global_size=least_global,
            least_local_size=least_local,
        )


def _extremes(sizes: Sequence[tuple[int, ...]]) -> tuple[Size | None, Size]:
    """The least and the greatest of each dimension. The least is None if it is also the greatest."""
    dimensions = list(zip(*sizes, strict=True))
    least, greatest = tuple(map(min, dimensions)), tuple(map(max, dimensions))
    return (None if least == greatest else least), greatest


def _bounded(body: Sequence[steps.Step], fixed: Scope, times: int | None, *, is_exact: bool) -> Iterator[Launches]:
    """The launches of a pass whose steps read buffers.

    `body` runs at most `times` times, if that is known, and `fixed` has the constants that no step changes.
    """
    for step in body:
        if isinstance(step, steps.While):
            yield from _bounded(step.steps, fixed, times * step.limit if times else times, is_exact=False)
        elif isinstance(step, steps.For):
            try:
                rounds = times * len(loop_range(step, fixed)) if times else times
            except InputError:  # its range needs a value that only the pass gives
                rounds = None
            yield from _bounded(step.steps, fixed, rounds, is_exact=is_exact)
        elif isinstance(step, steps.Launch):
            global_ = tuple(_length(length, fixed) for length in step.global_)
            local = tuple(_length(length, fixed) for length in step.local) if step.local else None
            if times == 0 or 0 in global_:
                continue
            # A launch is skipped whenever its size comes out as 0.
            is_known = is_exact and all(isinstance(length, int) for length in global_)
            count, limit = (times, None) if is_known else (None, times)
            yield Launches(kernel=step.kernel, count=count, limit=limit, global_size=global_, local_size=local)


def _length(expression: Expression, fixed: Scope) -> int | str:
    try:
        return expression.integer(fixed)
    except InputError:
        return expression.text
