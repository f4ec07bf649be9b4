"""Prove from a campaign's plan that a number or an argument is the local size in dimension 0 of every launch."""

from collections.abc import Iterator
from contextlib import suppress

from halfweave.campaign.expressions import Expression, Scope
from halfweave.campaign.plan import Plan
from halfweave.campaign.steps import Launch, names_set_by_let
from halfweave.campaign.walk import Call, Element
from halfweave.core.errors import InputError
from halfweave.source.tree import Declined, Variable

from .positions import StandIn

_Value = int | str  # a string is the campaign's expression, where only a pass gives its value


def check_local_size(plan: Plan | None, kernel: str, stand_in: StandIn) -> None:
    claim = f"it takes {stand_in.name} for the local size in dimension 0"
    if plan is None or kernel not in plan.kernels:
        raise Declined(f"{claim}, which only a campaign that launches it can show", stand_in.where)
    for place, local, size in _launches(plan, kernel, stand_in.size):
        if local is None:
            raise Declined(f"{claim}, but {place} has no `local`", stand_in.where)
        if local != size:
            passed = f" and passes {size}" if isinstance(stand_in.size, Variable) else ""
            raise Declined(f"{claim}, but {place} has a `local` of {local}{passed}", stand_in.where)


def _launches(plan: Plan, kernel: str, size: int | Variable) -> Iterator[tuple[str, _Value | None, _Value]]:
    """Yield each launch's place, its local size, and the value that the kernel takes for that."""
    if plan.unrolled:
        for call in plan.unrolled.actions:
            if isinstance(call, Call) and call.kernel == kernel:
                yield call.place, call.local[0] if call.local else None, _in_call(call, size)
        return
    changing = set(names_set_by_let(plan.steps))
    fixed = {name: value for name, value in plan.campaign.constants.items() if name not in changing}
    for launch in plan.launches:
        if launch.kernel == kernel:
            local = _value(launch.local[0], fixed) if launch.local else None
            yield launch.place, local, _in_launch(launch, size, fixed)


def _in_call(call: Call, size: int | Variable) -> int:
    if isinstance(size, int):
        return size
    assert size.position is not None
    argument = call.arguments[size.position]
    assert isinstance(argument, Element)
    return int(argument.data[()].item())


def _in_launch(launch: Launch, size: int | Variable, fixed: Scope) -> _Value:
    if isinstance(size, int):
        return size
    assert size.position is not None
    argument = launch.arguments[size.position]
    assert isinstance(argument, list)
    return _value(argument[0].expression, fixed)


def _value(expression: Expression, fixed: Scope) -> _Value:
    """Within one launch, the same text has the same value."""
    if expression.names <= fixed.keys():
        with suppress(InputError):  # the pass reports it, if it gets there
            return expression.integer(fixed)
    return f"'{expression.text}'"
