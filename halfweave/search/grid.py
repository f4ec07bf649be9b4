"""Variants as rows of small integers, for samplers that compute with many at once."""

import math
from collections.abc import Iterable

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.single_sites import nearest_format, start_of

from .axes import ArithmeticAxis, Axis, ConstantAxis, FormatAxis, TransformationAxis, VariantDraft

Row = tuple[int, ...]  # for each axis, the position of its choice


class Grid:
    """It has a column for each axis that leaves a choice."""

    def __init__(self, space: Space, axes: Iterable[Axis]) -> None:
        self.space = space
        self.axes = [axis for axis in axes if len(axis.choices) > 1]
        columns = list(enumerate(self.axes))
        # The axes of each kind, by their columns.
        self.formats = {column: axis for column, axis in columns if isinstance(axis, FormatAxis)}
        self.arithmetics = {column: axis for column, axis in columns if isinstance(axis, ArithmeticAxis)}
        self.transformations = {column: axis for column, axis in columns if isinstance(axis, TransformationAxis)}
        self.constants = {column: axis for column, axis in columns if isinstance(axis, ConstantAxis)}
        self.sizes = np.array([len(axis.choices) for axis in self.axes], int)
        self.size = math.prod(len(axis.choices) for axis in self.axes)
        self._start = start_of(space)
        self.start = np.array(self.row(self._start), int)

    def every_row(self) -> Array:
        return np.indices(tuple(self.sizes)).reshape(len(self.axes), self.size).T

    def with_format(self, row: Array, format_: str, columns: Iterable[int]) -> Array:
        """A copy of the row, with these columns' sites as near to one format as they get."""
        row = row.copy()
        for column in columns:
            formats = self.formats[column].formats
            row[column] = formats.index(nearest_format(formats, format_))
        return row

    def with_last_choices(self, row: Array, columns: list[int]) -> Array:
        """A copy of the row, with each of these columns at its last choice, which is the boldest."""
        row = row.copy()
        row[columns] = self.sizes[columns] - 1
        return row

    def variant(self, row: Iterable[int]) -> Variant:
        tuning = self.space.tuning
        draft = VariantDraft(dict(self._start.formats), self._start.arithmetic, parameters={}, constants=tuning.own)
        for axis, position in zip(self.axes, row, strict=True):
            axis.choose(draft, position)
        parameters = {**draft.parameters, **self.space.required, **tuning.setting(draft.constants)}
        return self.space.fitted(Variant(formats=draft.formats, arithmetic=draft.arithmetic, parameters=parameters))

    def row(self, variant: Variant) -> Row | None:
        """None if the variant is not on the grid, as the original may not be."""
        row = []
        for axis in self.axes:
            choice = axis.choice_of(variant)
            if choice not in axis.choices:
                return None
            row.append(axis.choices.index(choice))
        return tuple(row) if self.variant(row).key == variant.key else None


def as_tuples(rows: Array) -> list[Row]:
    return [tuple(row) for row in rows.tolist()]
