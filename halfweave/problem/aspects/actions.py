"""The actions of an aspect that offer a transformation's parameters, such as `vectorize`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.parameters import Action, Offer, ParameterType, Tried, TunableParameter
from halfweave.transforms.registry import PARAMETER_TYPES, TRANSFORMATIONS
from halfweave.transforms.transformation import Transformation

from .join_points import JoinPoint

ACTIONS = {type_.action: type_ for type_ in PARAMETER_TYPES if type_.action}
_TRANSFORMATION_OF = {
    type_: transformation for transformation in TRANSFORMATIONS for type_ in transformation.parameter_types
}


class ParameterOffers:
    def __init__(self, kernels: ParsedKernels) -> None:
        self.by_name: dict[str, Offer] = {}
        self._kernels = kernels
        self._parameters = cache(self._list_parameters)

    def execute(self, type_: ParameterType[Any], arguments: Sequence[Any], point: JoinPoint, place: str) -> bool:
        """Whether the action found anything to act on."""
        action = Action(
            arguments=arguments,
            place=place,
            names=_names_in(point, [type_]) if type_.scope != "program" else [type_.mark],
            join_point=point.kind,
            earlier=self.by_name,
            kernels=self._kernels,
            parameter=lambda name: self._parameters(_TRANSFORMATION_OF[type_])[name],
        )
        offers = type_.offer(action)
        self.by_name |= offers
        return bool(offers)

    def keep(self, point: JoinPoint) -> None:
        """Take back what was offered inside a join point. What every variant has to have stays."""
        optional = [type_ for type_ in PARAMETER_TYPES if type_.tried is not Tried.ALWAYS]
        self.by_name |= dict.fromkeys(_names_in(point, optional), Offer(()))

    def _list_parameters(self, transformation: Transformation) -> dict[str, TunableParameter]:
        return {parameter.name: parameter for parameter in transformation.parameters(self._kernels, {})}


def _names_in(point: JoinPoint, types: Sequence[ParameterType[Any]]) -> list[str]:
    """The parameters of these types that a join point holds."""
    names = []
    for inner in (point, *point.descendants()):
        if inner.attributes.get("isKernel"):
            names += [type_.name_for(inner.name) for type_ in types if type_.scope == "kernel"]
        elif inner.parameter and any(type_.owns(inner.parameter) for type_ in types):
            names.append(inner.parameter)
    return names
