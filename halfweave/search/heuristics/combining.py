"""Which of the transformations' parameters can be added to a variant."""

from collections.abc import Iterable, Iterator
from typing import Any

from halfweave.core.variants import Choice, Variant
from halfweave.search.axes import Axis, TransformationAxis, by_type, transformation_axes
from halfweave.source.flows.dataflow import Dataflow
from halfweave.transforms.parameters import ParameterType
from halfweave.transforms.registry import find_type

Chosen = dict[str, Choice]  # by the parameter's name


def can_take(variant: Variant, type_: ParameterType[Any]) -> bool:
    """Whether all of the variant's parameters go with this type."""
    others = filter(None, map(find_type, variant.parameters))
    return all(type_.goes_with(other) and other.goes_with(type_) for other in others)


def applicable(axes: Iterable[TransformationAxis], variant: Variant, dataflow: Dataflow) -> list[TransformationAxis]:
    """Those of the axes that would change this variant, and that go with what it has."""
    found = []
    for axis in axes:
        operand = dataflow.calls.get(axis.name)
        width = operand.width(variant.formats) if operand else None
        if axis.type_.applies_to(width) and can_take(variant, axis.type_):
            found.append(axis)
    return found


def additions_to(leader: Variant, axes: Iterable[Axis], dataflow: Dataflow) -> Iterator[Variant]:
    """The leader with each of the additions that the parameters' types suggest."""
    for type_, of_type in by_type(applicable(transformation_axes(axes), leader, dataflow)).items():
        offered = {axis.name: axis.offered for axis in of_type}
        for name, choice in type_.additions(offered, leader.parameters):
            yield leader.with_parameters({name: choice})
