"""The parameters for fast math: a form for each call of a built-in, and a level of relaxed arithmetic."""

import re
from collections.abc import Container, Mapping, Sequence

from halfweave.core.formats import FLOAT, FORMATS
from halfweave.core.variants import Choice
from halfweave.languages.language import Language
from halfweave.transforms.parameters import ParameterType, Tried, function_and_line
from halfweave.transforms.precision import EXACT

_NATIVE = "native"
_CHEAPER_FORMS = (_NATIVE, "half")
_MOST_ADDITIONS = 8
_ALREADY_CHEAP = re.compile(rf"(?:^|\.)(?:(?:{'|'.join(_CHEAPER_FORMS)}|_)_[^.]*|fdividef)\(\)")
_LEVELS = {"mad": "multiply-add contraction", "unsafe": "unsafe math", "fast": "fast math"}


class CheaperCall(ParameterType[str]):
    """Its name has the built-in in it, as in `step.exp()`."""

    mark = "()"
    scope = "statement"
    choices = _CHEAPER_FORMS
    tried = Tried.ON_LEADERS
    priority = 1
    only_saves_arithmetic = True
    campaign_key = "cheap_math"
    action = "approximate"
    action_target = "call of a built-in that has cheaper forms"

    def owns(self, name: str) -> bool:
        return self.mark in name and not _ALREADY_CHEAP.search(name)

    def describe(self, name: str, value: str) -> tuple[str, str]:
        return f"the {value} form of ", name

    def exists_in(self, choice: Choice, language: Language) -> bool:
        return choice in language.cheaper_forms

    def applies_to(self, width: int | None) -> bool:
        """A call that runs in double has no cheaper forms."""
        return width is not None and width <= FORMATS[FLOAT].size

    def additions(
        self, offered: Mapping[str, Sequence[Choice]], chosen: Mapping[str, Choice]
    ) -> list[tuple[str, Choice]]:
        """The native form of each call that is still as it was written."""
        unchanged = [name for name, forms in offered.items() if _NATIVE in forms and name not in chosen]
        return [(name, _NATIVE) for name in unchanged[:_MOST_ADDITIONS]]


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
    only_saves_arithmetic = True
    campaign_key = "cheap_math"
    changes_host = True
    action = "relax"

    def describe(self, name: str, value: str) -> tuple[str, None]:
        return _LEVELS[value], None

    def exists_in(self, choice: Choice, language: Language) -> bool:
        return choice in language.relaxed_math_flags

    def choices_on_leaders(self, choices: Sequence[Choice], too_coarse: Container[Choice]) -> list[Choice]:
        """The boldest level first, and a milder one only if that is too coarse."""
        levels = []
        for level in reversed(choices):
            levels.append(level)
            if level not in too_coarse:
                break
        return levels


CHEAPER_CALL, EXACT_CALL, RELAXED_MATH = CheaperCall(), ExactCall(), RelaxedMath()


def called_function(name: str) -> str:
    """The built-in in the name of a call's parameter: "exp" for `k.exp()@3`."""
    return name.partition(".")[2].partition("()")[0]
