"""What a campaign tells about byte offsets: the integers that its launches pass, and what its buffers state."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.layouts import ParameterAt

from . import model
from .elements import element_of
from .kernel_names import launches_in
from .plan import Plan
from .steps import names_set_by_let
from .walk import Call, Element


def stated_buffers(campaign: model.Campaign) -> set[str]:
    return {name for name, buffer in campaign.buffers.items() if buffer.whole_elements}


def stated_parameters(campaign: model.Campaign) -> frozenset[ParameterAt]:
    """Those that get a buffer with `whole_elements`. This is known before the sources are parsed."""
    stated = stated_buffers(campaign)
    return frozenset(
        (launch.kernel, position)
        for launch, _ in launches_in(campaign.steps, "")
        for position, argument in enumerate(launch.args)
        if isinstance(argument, str) and argument in stated
    )


def integer_arguments(plan: Plan) -> dict[ParameterAt, set[int]]:
    """All the values that each integer parameter gets in a pass. One is left out if some of them are not known."""
    values: dict[ParameterAt, set[int]] = defaultdict(set)
    unknown = set()
    for parameter, value in _unrolled_values(plan) if plan.unrolled else _constant_values(plan):
        if value is not None and value.size == 1 and value.dtype.kind in "iu":
            values[parameter].add(value.item())
        else:
            unknown.add(parameter)
    return {parameter: given for parameter, given in values.items() if parameter not in unknown}


def _unrolled_values(plan: Plan) -> Iterator[tuple[ParameterAt, Array | None]]:
    assert plan.unrolled is not None
    for call in plan.unrolled.actions:
        if isinstance(call, Call):
            for position, argument in enumerate(call.arguments):
                if isinstance(argument, Element):
                    yield (call.kernel, position), argument.data.get(())


def _constant_values(plan: Plan) -> Iterator[tuple[ParameterAt, Array | None]]:
    """Where the steps depend on results, only an argument that is made of constants is known."""
    changing = set(names_set_by_let(plan.steps))
    constants = {name: value for name, value in plan.campaign.constants.items() if name not in changing}
    for launch in plan.launches:
        for position, argument in enumerate(launch.arguments):
            if not isinstance(argument, list):
                continue
            value = None
            if all(assignment.expression.names <= constants.keys() for assignment in argument):
                with suppress(InputError):  # the pass says so, if it ever gets there
                    value = element_of(argument, constants).get(())
            yield (launch.kernel, position), value
