"""A variant's choices beyond formats and constants: vectors, cheaper or exact mathematics, stragglers and checksums."""

import math
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import BaseModel, ConfigDict

from halfweave.core.errors import InputError, suggest

from .stragglers.cuts import KEEP, RUN_OUT, Cut

Kind = Literal["vector", "call", "exact", "relaxed", "cut", "herd", "protect", "faults"]
Choice = str | int | float

# No constant, site or private sum can have a name with one of these in it.
VECTOR_WIDTH, RELAXED_MATH, CUT, HERD = "vector-width", "relaxed-math", "cut-loop", "herd-if"
PROTECT, FAULTS = "protect-product", "inject-faults"
_MARKS: dict[Kind, str] = {
    "vector": VECTOR_WIDTH,
    "call": "()",
    "relaxed": RELAXED_MATH,
    "cut": CUT,
    "herd": HERD,
    "protect": PROTECT,
    "faults": FAULTS,
}
EXACT = "exact"
_INEXACT_CALL = re.compile(r"(?:^|\.)((?:native|half)_[^.]*)\(\)")
RELAXED_FLAGS = {
    "mad": "-cl-mad-enable",
    "unsafe": "-cl-unsafe-math-optimizations",
    "fast": "-cl-fast-relaxed-math",
}
CHOICES: dict[Kind, tuple[Choice, ...]] = {
    "vector": (2, 4, 8, 16, 32, 64),
    "call": ("native", "half"),
    "exact": (EXACT,),
    "relaxed": tuple(RELAXED_FLAGS),
    "herd": ("majority",),
    "protect": ("checksums",),
}
UNASKED: tuple[Kind, ...] = ("vector", "call", "relaxed")  # are tried in a campaign with no aspect
REQUIRED: tuple[Kind, ...] = ("protect", "faults")  # once an aspect asks, every variant but the original has them
# In the order in which their shares of a speedup are told apart.
STAGES: dict[str, tuple[Kind, ...]] = {
    "vectors": ("vector",),
    "mathematics": ("call", "relaxed"),
    "stragglers": ("cut", "herd"),
    "protection": REQUIRED,
}
MOST_SUSPECTS = 8  # rows, and columns, that checksums look into; more have the product repeated
MOST_FAULTS = 1000  # in one product


class Extra(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    choices: tuple[Choice, ...] = ()  # that a search may try
    place: str = ""
    declined: str | None = None  # why it cannot be had
    can_run_out: bool = False  # a loop has a bound, and a counter that is seen after it
    formula: str | None = None  # of a product

    @property
    def kind(self) -> Kind:
        kind = kind_of(self.name)
        assert kind is not None
        return kind

    @property
    def waits_for_profile(self) -> bool:
        return self.kind == "cut" and any(not Cut.of(choice).threshold for choice in self.choices)

    def offers(self, choice: Choice) -> bool:
        return choice in self.choices or (
            self.waits_for_profile and str(Cut.of(choice)._replace(threshold=0)) in self.choices
        )

    def with_thresholds(self, thresholds: Iterable[int]) -> "Extra":
        cuts = [str(Cut.of(one)._replace(threshold=threshold)) for threshold in thresholds for one in self.choices]
        return self.model_copy(update={"choices": tuple(cuts)})


def kind_of(parameter: str) -> Kind | None:
    kind = next((kind for kind, mark in _MARKS.items() if mark in parameter), None)
    return "exact" if kind == "call" and _INEXACT_CALL.search(parameter) else kind


def chosen_extras(extras: Iterable[Extra], kind: Kind, pattern: str, word: str, place: str) -> dict[str, Choice | None]:
    """What --set means. A pattern may leave out the function's name, and passes over what is declined."""
    known = [extra for extra in extras if extra.kind == kind]
    patterns = [pattern, f"{pattern}@*", f"*.{pattern}", f"*.{pattern}@*"]
    if kind == "exact":
        patterns += [f"{pattern}()@*", f"*.{pattern}()@*"]
    matches = [extra for extra in known if any(fnmatchcase(extra.name, one) for one in patterns)]
    if not matches:
        hint = "an aspect's `protect` says what the product is" if kind in REQUIRED and not known else None
        hint = hint or suggest(pattern, (extra.name for extra in known))
        raise InputError(f"the kernel has no '{pattern}'; {hint}", place)
    if word == "off" or (kind, word) == ("vector", "1"):
        return {extra.name: None for extra in matches}
    chosen = {extra.name: _choice(extra, word, place) for extra in matches}
    if all(extra.declined for extra in matches):
        raise InputError(declined_sentence(matches[0]), place)
    return {extra.name: chosen[extra.name] for extra in matches if not extra.declined}


def _choice(extra: Extra, word: str, place: str) -> Choice | None:
    if extra.kind == "cut":
        cut = Cut.typed(word, RUN_OUT if extra.can_run_out else KEEP, place)
        if cut.ending == RUN_OUT and not (extra.can_run_out or extra.declined):
            raise InputError(no_running_out(extra), place)
        return str(cut)
    if extra.kind == "faults":
        try:
            return fault_rate(float(word), place)
        except ValueError:
            return fault_rate(math.nan, place)
    choices = {str(choice): choice for choice in CHOICES[extra.kind]}
    if word not in choices:
        raise InputError(f"it is one of {'1' if extra.kind == 'vector' else 'off'}, {', '.join(choices)}", place)
    return choices[word]


def fault_rate(rate: object, place: str) -> float:
    if not (isinstance(rate, int | float) and 0 <= rate <= MOST_FAULTS):
        raise InputError(f"a rate is the number of faults in a product, from 0 to {MOST_FAULTS:,}, such as 0.5", place)
    return float(rate)


def no_running_out(extra: Extra) -> str:
    return f"{extra.name} cannot run out: it has no bound with a counter that is seen after the loop"


def declined_sentence(extra: Extra) -> str:
    function = kernel_of(extra.name)
    what = {"cut": f"A loop of {function} cannot be cut", "herd": f"A branch of {function} cannot be herded"}
    return f"{what.get(extra.kind, f'{function} cannot be vectorised')}: {extra.declined} ({extra.place})"


def kernel_of(extra: str) -> str:
    return extra.partition(".")[0]


def called_function(extra: str) -> str:
    """The built-in in the name of a call's extra: "native_recip" for `k.native_recip()@3`."""
    return extra.partition(".")[2].partition("()")[0]


def protect_name(kernel: str) -> str:
    return f"{kernel}.{PROTECT}"


def faults_name(kernel: str) -> str:
    return f"{kernel}.{FAULTS}"


def width_name(kernel: str) -> str:
    return f"{kernel}.{VECTOR_WIDTH}"


def merged_size(items: int, width: int, group: int) -> int:
    """The global size in dimension 0 of a kernel whose work-items are merged."""
    return -(-items // (width * group)) * group
