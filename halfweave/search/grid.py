"""Variants as rows of small integers, for strategies that compute with many at once."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FLOAT
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.singles import nearest, start_of
from halfweave.transforms.vectors.transformation import VECTOR_WIDTH

Choice = str | int | float | None


class Axis(NamedTuple):
    kind: Literal["format", "arithmetic", "sum", "vector", "constant"]
    names: tuple[str, ...]
    choices: tuple[Choice, ...]  # formats are widest first; None leaves a sum in memory, and work-items apart


class Grid:
    def __init__(
        self, space: Space, arithmetics: Sequence[str] = (), *, with_sums: bool = False, widths: Sequence[int] = ()
    ) -> None:
        """`arithmetics` and vectors' `widths` count unless an aspect asks for certain ones."""
        self.space = space
        self._start = start_of(space)
        axes = [
            *(Axis("format", names, choices) for names, choices in space.dimensions.items()),
            Axis("arithmetic", (), space.arithmetics or tuple(arithmetics) or (FLOAT,)),
            *(Axis("sum", (sum_.name,), (None, *sum_.choices)) for sum_ in space.sums if with_sums),
            *(
                Axis("vector", (one.name,), (None, *(widths if one.choices == VECTOR_WIDTH.choices else one.choices)))
                for one in space.offered(VECTOR_WIDTH)
                if widths
            ),
            *(Axis("constant", (name,), choices) for name, choices in space.tuning.choices.items()),
        ]
        self.axes = [axis for axis in axes if len(axis.choices) > 1]
        self.sizes = np.array([len(axis.choices) for axis in self.axes], int)
        self.size = math.prod(len(axis.choices) for axis in self.axes)
        self.start = np.array(self.row(self._start), int)

    def columns(self, kind: str) -> list[int]:
        return [column for column, axis in enumerate(self.axes) if axis.kind == kind]

    def every_row(self) -> Array:
        return np.indices(tuple(self.sizes)).reshape(len(self.axes), self.size).T

    def uniform(self, format_: str, columns: Iterable[int], row: Array | None = None) -> Array:
        """The row, by default the start, with these sites as near to one format as they get."""
        row = (self.start if row is None else row).copy()
        for column in columns:
            choices = tuple(map(str, self.axes[column].choices))
            row[column] = choices.index(nearest(choices, format_))
        return row

    def variant(self, row: Iterable[int]) -> Variant:
        formats, arithmetic = dict(self._start.formats), self._start.arithmetic
        constants = self.space.tuning.own
        others: dict[str, str | int] = {}
        for axis, at in zip(self.axes, row, strict=True):
            match axis.kind, axis.choices[at]:
                case "format", str(format_):
                    formats |= dict.fromkeys(axis.names, format_)
                case "arithmetic", str(format_):
                    arithmetic = format_
                case "sum" | "vector", str(choice) | int(choice):
                    others[axis.names[0]] = choice
                case "constant", int(value) | float(value):
                    constants[axis.names[0]] = value
        parameters = {**others, **self.space.required, **self.space.tuning.setting(constants)}
        return Variant(formats=formats, arithmetic=arithmetic, parameters=parameters)

    def row(self, variant: Variant) -> tuple[int, ...] | None:
        """None if it is not on the grid, as the original may not be."""
        given = {**self.space.tuning.own, **variant.parameters}
        row = []
        for kind, names, choices in self.axes:
            chosen: Choice = variant.arithmetic
            if kind != "arithmetic":
                chosen = variant.formats[names[0]] if kind == "format" else given.get(names[0])
            if chosen not in choices:
                return None
            row.append(choices.index(chosen))
        return tuple(row) if self.variant(row).key == variant.key else None
