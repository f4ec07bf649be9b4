"""The parameters for fast math: a form for each call of a built-in, and a level of relaxed arithmetic."""

import re

from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.transforms.parameters import ParameterType, Tried, function_and_line
from halfweave.transforms.precision import EXACT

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


def called_function(name: str) -> str:
    """The built-in in the name of a call's parameter: "exp" for `k.exp()@3`."""
    return name.partition(".")[2].partition("()")[0]
