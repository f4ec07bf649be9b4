"""The actions that offer a variant's extras. Each gives the choices for the names that it reaches."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from halfweave.core.errors import InputError, within
from halfweave.problem.extras import Extras
from halfweave.transforms.extras import (
    CHOICES,
    RELAXED_MATH,
    Choice,
    Kind,
    fault_rate,
    faults_name,
    kernel_of,
    kind_of,
    no_running_out,
    protect_name,
)
from halfweave.transforms.stragglers.cuts import ENDINGS, KEEP, RUN_OUT, Cut

from .join_points import JoinPoint

ACTIONS: dict[str, tuple[Kind, str]] = {
    "vectorize": ("vector", "kernel"),
    "approximate": ("call", "call of a built-in that has cheaper forms"),
    "relax": ("relaxed", ""),
    "cutStragglers": ("cut", "loop of a kernel that is launched"),
    "herd": ("herd", "branch of a kernel that is launched"),
    "protect": ("protect", "kernel that is launched"),
    "injectFaults": ("faults", "kernel that is launched"),
}
_PROBABILITIES = (0.9, 0.5)
_MOST_CUTS = 1000

Offered = dict[str, tuple[Choice, ...]]


def extras_in(point: JoinPoint) -> list[str]:
    return [inner.extra for inner in (point, *point.descendants()) if inner.extra]


class ExtraActions:
    def __init__(self, extras: Extras) -> None:
        self.formulas: dict[str, str] = {}  # by kernel
        self._extras = extras

    def offered(self, action: str, arguments: Sequence[Any], subject: JoinPoint, place: str) -> Offered:
        kind, reached = ACTIONS[action][0], extras_in(subject)
        names = [name for name in reached if kind_of(name) == kind]
        kernels = [kernel_of(name) for name in reached if kind_of(name) == "vector"]
        kernels = list(filter(self._extras.is_launched, kernels))
        if kind == "cut":
            # A loop that is selected is meant itself, and not those inside it.
            return self._cuts(names[:1] if subject.kind == "loop" else names, arguments, place)
        if kind == "protect":
            return self._protected(kernels, arguments, place)
        if kind == "faults":
            rate = fault_rate(arguments[0] if len(arguments) == 1 else None, place)
            if not (protected := [kernel for kernel in kernels if kernel in self.formulas]):
                raise InputError("`injectFaults` needs a `protect` before it, which says what the product is", place)
            return {faults_name(kernel): (rate,) for kernel in protected}
        known, given = CHOICES[kind], [one for argument in arguments for one in _listed(argument)]
        if any(one not in known or isinstance(one, float) for one in given):
            raise InputError(f"`{action}` takes any of {', '.join(map(json.dumps, known))}", place)
        choices = tuple(one for one in known if one in given or not given)
        return dict.fromkeys([RELAXED_MATH] if kind == "relaxed" else names, choices)

    def _cuts(self, names: Sequence[str], arguments: Sequence[Any], place: str) -> Offered:
        if len(arguments) > 3:
            raise InputError("`cutStragglers` takes thresholds, probabilities and endings, each one or a list", place)
        thresholds, probabilities, endings = (_listed(one) for one in (*arguments, None, None, None)[:3])
        if len(thresholds or [0]) * (len(probabilities) + 1) > _MOST_CUTS:
            raise InputError(f"these are over the limit of {_MOST_CUTS:,} cuts for a loop", place)
        cuts = [
            Cut.checked(threshold, probability, ending, place)._replace(threshold=threshold if thresholds else 0)
            for threshold in thresholds or [1]
            for probability in (1, *(probabilities or _PROBABILITIES))
            for ending in endings or ENDINGS
        ]
        offered: Offered = {}
        for extra in map(self._extras.controls.extra, names):
            if set(endings) == {RUN_OUT} and not (extra.can_run_out or extra.declined):
                raise InputError(no_running_out(extra), place)
            offered[extra.name] = tuple(
                dict.fromkeys(str(cut) for cut in cuts if extra.can_run_out or extra.declined or cut.ending == KEEP)
            )
        return offered

    def _protected(self, kernels: Sequence[str], arguments: Sequence[Any], place: str) -> Offered:
        products = self._extras.products
        if len(arguments) > 1 or not all(isinstance(one, str) for one in arguments):
            raise InputError('`protect` takes the product\'s formula, such as "c = alpha * a @ b + beta * c"', place)
        formula_of: Callable[[str], str | None] = (lambda _: arguments[0]) if arguments else products.guess
        for kernel in kernels:
            with within(f"{place}: protecting {kernel}"):
                if (formula := formula_of(kernel)) is None:
                    raise InputError('say what it computes, as in protect("c = alpha * a @ b + beta * c")')
                self.formulas[kernel] = products.checked(kernel, formula)
        return {protect_name(kernel): CHOICES["protect"] for kernel in kernels}


def _listed(argument: Any) -> list[Any]:
    return argument if isinstance(argument, list) else [] if argument is None else [argument]
