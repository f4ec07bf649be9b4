"""All that a variant can choose, as one list: formats, arithmetic, transformations' parameters and tuned constants."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from halfweave.core.devices import Device
from halfweave.core.formats import FLOAT, HALF
from halfweave.core.variants import Choice, Setting, Variant
from halfweave.problem.space import Space
from halfweave.transforms.parameters import ParameterType, Tried
from halfweave.transforms.registry import type_of


@dataclass
class VariantDraft:
    """A variant that is being put together, an axis at a time."""

    formats: dict[str, str]
    arithmetic: str
    parameters: dict[str, Choice]
    constants: Setting


class Axis(ABC):
    """One thing that a variant chooses."""

    @property
    @abstractmethod
    def choices(self) -> Sequence[Choice | None]: ...

    @abstractmethod
    def choice_of(self, variant: Variant) -> Choice | None: ...

    @abstractmethod
    def choose(self, draft: VariantDraft, position: int) -> None:
        """Give the draft the choice at that position."""


@dataclass(frozen=True)
class FormatAxis(Axis):
    """The format of a site, or of several that are tied."""

    sites: tuple[str, ...]
    formats: tuple[str, ...]  # widest first

    @property
    def choices(self) -> tuple[str, ...]:
        return self.formats

    def choice_of(self, variant: Variant) -> str:
        return variant.formats[self.sites[0]]

    def choose(self, draft: VariantDraft, position: int) -> None:
        draft.formats |= dict.fromkeys(self.sites, self.formats[position])


@dataclass(frozen=True)
class ArithmeticAxis(Axis):
    """The narrowest format that operations run in."""

    formats: tuple[str, ...]

    @property
    def choices(self) -> tuple[str, ...]:
        return self.formats

    def choice_of(self, variant: Variant) -> str:
        return variant.arithmetic

    def choose(self, draft: VariantDraft, position: int) -> None:
        draft.arithmetic = self.formats[position]


@dataclass(frozen=True)
class TransformationAxis(Axis):
    """A transformation's parameter. Its first choice is None, which leaves the kernel as it was written."""

    name: str
    type_: ParameterType[Any]
    offered: tuple[Choice, ...]
    site: str | None = None  # whose rounding errors it changes, if it belongs to one

    @property
    def choices(self) -> tuple[Choice | None, ...]:
        return None, *self.offered

    def choice_of(self, variant: Variant) -> Choice | None:
        return variant.parameters.get(self.name)

    def choose(self, draft: VariantDraft, position: int) -> None:
        if position > 0:
            draft.parameters[self.name] = self.offered[position - 1]


@dataclass(frozen=True)
class ConstantAxis(Axis):
    """A tuned constant."""

    name: str
    values: tuple[int | float, ...]
    original: int | float

    @property
    def choices(self) -> tuple[int | float, ...]:
        return self.values

    def choice_of(self, variant: Variant) -> Choice:
        return variant.parameters.get(self.name, self.original)

    def choose(self, draft: VariantDraft, position: int) -> None:
        draft.constants[self.name] = self.values[position]


def plain_axes(space: Space) -> list[Axis]:
    """The axes that hold on any device: no transformations, and other arithmetic only if an aspect asks for it."""
    return [*_format_axes(space), ArithmeticAxis(space.arithmetics or (FLOAT,)), *_constant_axes(space)]


def all_axes(space: Space, device: Device) -> list[Axis]:
    """Every axis of the space, with the choices that are worth trying on the device."""
    native = (FLOAT, HALF) if device.native_half else (FLOAT,)
    return [
        *_format_axes(space),
        ArithmeticAxis(space.arithmetics or native),
        *_transformation_axes(space, device),
        *_constant_axes(space),
    ]


def _format_axes(space: Space) -> list[FormatAxis]:
    return [FormatAxis(sites, formats) for sites, formats in space.dimensions.items()]


def _constant_axes(space: Space) -> list[ConstantAxis]:
    tuning = space.tuning
    return [ConstantAxis(name, values, tuning.constants[name]) for name, values in tuning.choices.items()]


def _transformation_axes(space: Space, device: Device) -> list[TransformationAxis]:
    axes = [TransformationAxis(sum_.name, type_of(sum_.name), sum_.choices, sum_.site) for sum_ in space.sums]
    for parameter in space.parameters_by_name.values():
        if parameter.choices and parameter.name not in space.required:
            type_ = type_of(parameter.name)
            axes.append(TransformationAxis(parameter.name, type_, type_.choices_for_device(parameter.choices, device)))
    return sorted(axes, key=lambda axis: -axis.type_.priority)


def transformation_axes(axes: Iterable[Axis], tried: Tried | None = None) -> list[TransformationAxis]:
    """Those of the axes that are transformations' parameters: all, or the ones that are tried in this way."""
    return [axis for axis in axes if isinstance(axis, TransformationAxis) and tried in (None, axis.type_.tried)]


def by_type(axes: Iterable[TransformationAxis]) -> dict[ParameterType[Any], list[TransformationAxis]]:
    grouped: dict[ParameterType[Any], list[TransformationAxis]] = {}
    for axis in axes:
        grouped.setdefault(axis.type_, []).append(axis)
    return grouped
