"""Fast math: give calls of built-ins a cheaper or the exact form, and let the compiler relax its arithmetic."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from halfweave.core.errors import InputError
from halfweave.transforms.parameters import Offer, TunableParameter
from halfweave.transforms.precision import EXACT
from halfweave.transforms.transformation import Transformation

from .parameters import CHEAPER_CALL, EXACT_CALL, RELAXED_MATH

if TYPE_CHECKING:
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving


class FastMath(Transformation):
    name = "mathematics"
    title = "cheaper mathematics"
    parameter_types = (CHEAPER_CALL, EXACT_CALL, RELAXED_MATH)

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """The exact forms are always there to be had, so they have their choice already."""
        from .calls import calls_with_cheaper_forms, inexact_calls

        parameters = []
        for name, call in kernels.analysis(calls_with_cheaper_forms).items():
            parameters.append(TunableParameter(name=name, place=call.place))
        for name, call in kernels.analysis(inexact_calls).items():
            parameters.append(TunableParameter(name=name, place=call.place, choices=(EXACT,)))
        return [*parameters, TunableParameter(name=RELAXED_MATH.mark)]

    def prepare(self, weaving: "Weaving") -> None:
        from .calls import calls_with_cheaper_forms, inexact_calls

        _check_choices_exist(weaving)
        for type_, find_calls in ((CHEAPER_CALL, calls_with_cheaper_forms), (EXACT_CALL, inexact_calls)):
            calls = weaving.kernels.analysis(find_calls)
            for name, form in type_.chosen(weaving.variant).items():
                if name in calls and calls[name].program is weaving.program:
                    weaving.call_forms[calls[name].call.name] = form

    def apply(self, weaving: "Weaving") -> None:
        flags = weaving.kernels.language.relaxed_math_flags
        weaving.flags += [flags[level] for level in RELAXED_MATH.chosen(weaving.variant).values()]


def _check_choices_exist(weaving: "Weaving") -> None:
    """`--set` can ask for one that only another language has."""
    language = weaving.kernels.language
    for type_ in (CHEAPER_CALL, RELAXED_MATH):
        for name, choice in type_.chosen(weaving.variant).items():
            if not type_.exists_in(choice, language):
                raise InputError(f"{language.frontend.name} has no '{choice}'", name)
