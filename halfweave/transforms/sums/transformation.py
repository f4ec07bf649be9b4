"""Private sums: keep a sum into global memory in a variable while its loop runs, in a format of its own."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from halfweave.transforms.parameters import Offer, ParameterType, Tried, TunableParameter
from halfweave.transforms.transformation import Transformation

if TYPE_CHECKING:
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving

_NAME = re.compile(r"[^.]+\.[^.]+\.sum(@[\d.]+)?")


class SumFormat(ParameterType[str]):
    """Its name has the pointer in it, as in `step.out.sum`, and its choice is the variable's format."""

    mark = "sum"
    scope = "statement"
    tried = Tried.MODELLED

    def owns(self, name: str) -> bool:
        return _NAME.fullmatch(name) is not None

    def describe(self, name: str, value: str) -> tuple[str, None]:
        return f"{name} private in {value}", None


PRIVATE_SUM = SumFormat()


class PrivateSums(Transformation):
    name = "sums"
    title = "private sums"
    parameter_types = (PRIVATE_SUM,)
    is_timed_apart = False

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """A sum's choices follow those of its buffer's site, so a space lists sums beside the sites."""
        return []

    def prepare(self, weaving: "Weaving") -> None:
        from .edits import hold_in_variables, named_sums

        named = weaving.kernels.analysis(named_sums)
        for name, format_ in PRIVATE_SUM.chosen(weaving.variant).items():
            if name in named and named[name].program is weaving.program:
                weaving.private_sums[named[name].sum] = format_
        hold_in_variables(weaving)
