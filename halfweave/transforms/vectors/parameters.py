"""The parameter for vectors: how many work-items of a kernel are merged into one."""

from collections.abc import Mapping, Sequence
from typing import Any

from halfweave.core.devices import Device
from halfweave.core.variants import Choice
from halfweave.transforms.parameters import ParameterType, Tried, TunableParameter, function_of


class VectorWidth(ParameterType[int]):
    mark = "vector-width"
    choices = (2, 4, 8, 16, 32, 64)
    off = "1"
    tried = Tried.MODELLED
    changes_results = False
    campaign_key = "vectorize"
    changes_host = True
    action = "vectorize"

    def describe(self, name: str, value: int) -> tuple[str, str]:
        return f"vectors of {value} in ", function_of(name)

    def why_declined(self, parameter: TunableParameter) -> str:
        return f"{function_of(parameter.name)} cannot be vectorised: {parameter.declined} ({parameter.place})"

    def choices_for_device(self, choices: tuple[Choice, ...], device: Device) -> tuple[Choice, ...]:
        if choices != self.choices:  # an aspect has picked them
            return choices
        # A GPU's work-items are its lanes, so it gains only from pairs of halves and from wider loads.
        if device.kind != "cpu":
            return 2, 4
        native = max(device.profile.vector_width if device.profile else 8, 4)
        return min(2 * native, 16), min(4 * native, 64)

    def goes_with(self, other: ParameterType[Any]) -> bool:
        return not other.changes_control_flow

    def additions(
        self, offered: Mapping[str, Sequence[Choice]], chosen: Mapping[str, Choice]
    ) -> list[tuple[str, Choice]]:
        """Each width for each kernel, also in place of the one that it has."""
        return [(name, width) for name, widths in offered.items() for width in widths]


VECTOR_WIDTH = VectorWidth()
