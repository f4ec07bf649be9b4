"""Fast math: give calls of built-ins a cheaper or the exact form, and let the compiler relax its arithmetic."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.transforms.parameters import Offer, ParameterType, Tried, TunableParameter, function_and_line
from halfweave.transforms.precision import EXACT
from halfweave.transforms.transformation import Transformation

if TYPE_CHECKING:
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving

_CHEAPER_FORMS = ("native", "half")
_ALREADY_CHEAP = re.compile(rf"(?:^|\.)(?:{'|'.join(_CHEAPER_FORMS)})_[^.]*\(\)")


class CheaperCall(ParameterType[str]):
    """Its name has the built-in in it, as in `step.exp()`."""

    mark = "()"
    scope = "statement"
    choices = _CHEAPER_FORMS
    tried = Tried.ON_LEADERS
    campaign_key = "cheap_math"
    action = "approximate"
    action_target = "call of a built-in that has cheaper forms"

    def owns(self, name: str) -> bool:
        return self.mark in name and not _ALREADY_CHEAP.search(name)

    def describe(self, name: str, value: str) -> tuple[str, str]:
        return f"{value}_* for ", name


class ExactCall(ParameterType[str]):
    """For a call that the author made cheap."""

    mark = "()"
    scope = "statement"
    choices = (EXACT,)
    tried = Tried.ON_DISAGREEMENT
    needs_aspect = True

    def owns(self, name: str) -> bool:
        return self.mark in name and _ALREADY_CHEAP.search(name) is not None

    def describe(self, name: str, value: str) -> tuple[str, str]:
        return "the exact form of ", f"{called_function(name)} in {function_and_line(name)}"


class RelaxedMath(ParameterType[str]):
    mark = "relaxed-math"
    scope = "program"
    choices = ("mad", "unsafe", "fast")
    tried = Tried.ON_LEADERS
    campaign_key = "cheap_math"
    changes_host = True
    action = "relax"

    def describe(self, name: str, value: str) -> tuple[str, None]:
        return DEFAULT_LANGUAGE.relaxed_math_flags[value], None


CHEAPER_CALL, EXACT_CALL, RELAXED_MATH = CheaperCall(), ExactCall(), RelaxedMath()


class FastMath(Transformation):
    name = "mathematics"
    title = "cheaper mathematics"
    parameter_types = (CHEAPER_CALL, EXACT_CALL, RELAXED_MATH)

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """The exact forms are always there to be had, so they have their choice already."""
        from .calls import calls_with_cheaper_forms, inexact_calls

        cheaper, exact = kernels.analysis(calls_with_cheaper_forms), kernels.analysis(inexact_calls)
        return [
            *(TunableParameter(name=name, place=call.place) for name, call in cheaper.items()),
            *(TunableParameter(name=name, place=call.place, choices=(EXACT,)) for name, call in exact.items()),
            TunableParameter(name=RELAXED_MATH.mark),
        ]

    def prepare(self, weaving: "Weaving") -> None:
        from .calls import calls_with_cheaper_forms, inexact_calls

        for type_, find_calls in ((CHEAPER_CALL, calls_with_cheaper_forms), (EXACT_CALL, inexact_calls)):
            calls = weaving.kernels.analysis(find_calls)
            for name, form in type_.chosen(weaving.variant).items():
                if name in calls and calls[name].program is weaving.program:
                    weaving.call_forms[calls[name].call.name] = form

    def apply(self, weaving: "Weaving") -> None:
        flags = weaving.kernels.language.relaxed_math_flags
        weaving.flags += [flags[level] for level in RELAXED_MATH.chosen(weaving.variant).values()]


def called_function(name: str) -> str:
    """The built-in in the name of a call's parameter: "exp" for `k.exp()@3`."""
    return name.partition(".")[2].partition("()")[0]
