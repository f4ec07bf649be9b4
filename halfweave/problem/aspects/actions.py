"""What an aspect's `def` and `exec` do: they offer formats to declarations, and choices to parameters."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lark import Token

from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FLOAT, HALF, format_named
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.parameters import Action, Offer, ParameterType, Tried, TunableParameter, as_list
from halfweave.transforms.registry import PARAMETER_TYPES, TRANSFORMATIONS
from halfweave.transforms.transformation import Transformation

from . import ALL_ACTIONS, KEEP, TYPE_OF_ACTION
from .join_points import JoinPoint, TypeName
from .syntax import Node, left_out, place_of

_TRANSFORMATION_OF = {
    type_: transformation for transformation in TRANSFORMATIONS for type_ in transformation.parameter_types
}
# A rule often sweeps over all of these, so it is no mistake if an action finds nothing in one.
_SWEPT_KINDS = ("function", "loop", "body", "file")


@dataclass
class Offers:
    """What an aspect says of the space."""

    file: str
    parameters: dict[str, Offer] = field(default_factory=dict)  # of transformations, by name
    # By declaration, in the order in which they were last set. Formats, KEEP, or none for the campaign's.
    choices: dict[int, tuple[str, ...]] = field(default_factory=dict)
    ties: dict[Hashable, list[int]] = field(default_factory=lambda: defaultdict(list))
    arithmetics: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)


class Actions:
    """Carries out actions, and collects what they offer."""

    def __init__(
        self, offers: Offers, kernels: ParsedKernels, root: JoinPoint, warn: Callable[[Node | Token, str], None]
    ) -> None:
        self._offers = offers
        self._kernels = kernels
        self._root = root
        self._warn = warn
        self._parameters_of = cache(self._list_parameters)

    def define(self, attribute: Token, value: Any, point: JoinPoint | None) -> None:
        place = place_of(attribute, self._offers.file)
        if attribute != "type":
            raise left_out(f"`def {attribute}`", place)
        if point is None or point.declaration is None:
            raise InputError("`def type` needs a declaration, such as a vardecl", place)
        if isinstance(value, TypeName) and not value.attributes["isFloating"]:
            return
        formats = _formats([value], place)
        if len(formats) != 1:
            raise InputError("`def type` takes one format; `exec tune` takes several", place)
        self._offer_formats(point, formats)

    def execute(self, action: Token, arguments: list[Any], point: JoinPoint | None, applying: Hashable) -> None:
        """`applying` stands for one run of the `apply` around the action, over all that it selects."""
        place = place_of(action, self._offers.file)
        if action not in ALL_ACTIONS:
            raise InputError(f"unknown action '{action}'; {suggest(action, ALL_ACTIONS)}", place)
        if action == "arithmetic":
            self._offers.arithmetics = _formats(arguments, place)
            if not arguments or not {FLOAT, HALF}.issuperset(self._offers.arithmetics):
                raise InputError('`arithmetic` takes "float", "half" or both', place)
        elif action in TYPE_OF_ACTION:
            self._offer_parameters(action, arguments, point or self._root, place)
        elif point is None:
            raise InputError(f"`{action}` belongs inside an `apply`", place)
        elif action == "tune":
            self._offer_formats(point, _formats(arguments, place))
        elif action == "keep":
            if arguments:
                raise InputError("`keep` takes no arguments", place)
            self._keep(point)
        else:
            # With no label, `tie` joins all that this very statement is applied to.
            self._tie(point, arguments or [(applying, action.start_pos)], place)

    def _offer_formats(self, point: JoinPoint, formats: tuple[str, ...]) -> None:
        for declaration in _declarations_in(point):
            self._offers.choices.pop(declaration, None)
            self._offers.choices[declaration] = formats

    def _keep(self, point: JoinPoint) -> None:
        """Take back what was offered inside a join point. What every variant has to have stays."""
        self._offer_formats(point, KEEP)
        optional = [type_ for type_ in PARAMETER_TYPES if type_.tried is not Tried.ALWAYS]
        self._offers.parameters |= dict.fromkeys(_parameters_in(point, optional), Offer(()))

    def _tie(self, point: JoinPoint, labels: list[Any], place: str) -> None:
        for label in labels:
            if isinstance(label, list | TypeName):
                raise InputError("`tie` takes a label or a join point", place)
            self._offers.ties[label] += _declarations_in(point)
            if isinstance(label, JoinPoint):
                self._offers.ties[label] += _declarations_in(label)

    def _offer_parameters(self, action: Token, arguments: list[Any], point: JoinPoint, place: str) -> None:
        type_ = TYPE_OF_ACTION[action]
        offers = type_.offer(
            Action(
                arguments=arguments,
                place=place,
                names=[type_.mark] if type_.scope == "program" else _parameters_in(point, [type_]),
                join_point=point.kind,
                earlier=self._offers.parameters,
                kernels=self._kernels,
                parameter=lambda name: self._parameters_of(_TRANSFORMATION_OF[type_])[name],
            )
        )
        self._offers.parameters |= offers
        if not offers and point.kind not in _SWEPT_KINDS:
            self._warn(action, f"`{action}` does nothing: there is no {type_.action_target} here")

    def _list_parameters(self, transformation: Transformation) -> dict[str, TunableParameter]:
        return {parameter.name: parameter for parameter in transformation.parameters(self._kernels, {})}


def _formats(arguments: Sequence[Any], place: str) -> tuple[str, ...]:
    """The formats that an action's arguments name. Each may be a list."""
    values = [value for argument in arguments for value in as_list(argument)]
    if None in arguments or None in values:
        raise InputError("a format is missing: an input or a `var` has no value", place)
    return tuple(dict.fromkeys(format_named(_format_name(value), place) for value in values))


def _format_name(value: Any) -> str:
    if isinstance(value, TypeName):
        return str(value.attributes["format"])
    return value.name if isinstance(value, JoinPoint) else str(value)


def _declarations_in(point: JoinPoint) -> list[int]:
    return [inner.declaration for inner in (point, *point.descendants()) if inner.declaration is not None]


def _parameters_in(point: JoinPoint, types: Sequence[ParameterType[Any]]) -> list[str]:
    """The names of the parameters of these types that a join point holds."""
    names = []
    for inner in (point, *point.descendants()):
        if inner.attributes.get("isKernel"):
            names += [type_.name_for(inner.name) for type_ in types if type_.scope == "kernel"]
        elif inner.parameter and any(type_.owns(inner.parameter) for type_ in types):
            names.append(inner.parameter)
    return names
