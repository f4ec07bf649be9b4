"""What variants do differently, as far as it shows without running them: bytes, operations and conversions."""

from functools import cached_property

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import BFLOAT16, FORMATS, HALF, width
from halfweave.source.dataflow import Dataflow, Operand

from .grid import Grid

_HALF, _FLOAT, _DOUBLE = 2, 4, 8


class Structure:
    """Of one campaign."""

    def __init__(self, grid: Grid, dataflow: Dataflow) -> None:
        self.grid = grid
        start = grid.variant(grid.start)
        self.sites = {name: at for at, name in enumerate(start.formats)}
        self.start_formats = np.array([list(FORMATS).index(format_) for format_ in start.formats.values()], int)
        self.start_in_half = start.arithmetic == HALF
        self.stored = np.array([dataflow.stored.get(name, 0) for name in self.sites], float)
        operands: dict[Operand, int] = {}

        def numbers(some: list[Operand]) -> Array:
            return np.array([operands.setdefault(operand, len(operands)) for operand in some], int)

        self.results = numbers([one.result for one in dataflow.operations])
        self.sources = numbers([one.source for one in dataflow.conversions])
        self.targets = numbers([one.target for one in dataflow.conversions])
        self.operation_shares = _shares([one.weight for one in dataflow.operations])
        self.conversion_shares = _shares([one.weight for one in dataflow.conversions])
        weights = [sum(one.weight for one in kind) for kind in (dataflow.conversions, dataflow.operations)]
        self.conversions_per_operation = weights[0] / (weights[1] or 1)
        # The sites of all operands in one list, and where each operand's start. None has none.
        self.operand_sites = np.array([self.sites[name] for operand in operands for name in operand.sites], int)
        self.operand_starts = np.cumsum([0, *(len(operand.sites) for operand in operands)])[:-1]
        self.least = np.array([operand.least for operand in operands], int)
        self.computed = np.array([operand.computed for operand in operands], bool)

    @cached_property
    def buffer_columns(self) -> list[int]:
        """The axes whose sites are in buffers, the largest first."""
        axes = self.grid.axes
        sizes = {
            column: sum(self.stored[self.sites[name]] for name in axes[column].names)
            for column in self.grid.columns("format")
        }
        return sorted(filter(sizes.__getitem__, sizes), key=lambda column: -sizes[column])


class Features:
    """Of some variants, a row each."""

    def __init__(self, structure: Structure, rows: Array) -> None:
        grid = structure.grid
        self.rows = rows
        self.structure = structure
        formats = np.tile(structure.start_formats, (len(rows), 1))
        self.half_arithmetic = np.full(len(rows), structure.start_in_half)
        for column, (kind, names, choices) in enumerate(grid.axes):
            if kind == "format":
                chosen = np.array([list(FORMATS).index(str(choice)) for choice in choices])[rows[:, column]]
                formats[:, [structure.sites[name] for name in names]] = chosen[:, None]
            elif kind == "arithmetic":
                self.half_arithmetic = rows[:, column] == choices.index(HALF)
        self.widths = np.array(list(map(width, FORMATS)))[formats]
        self.bytes = self.widths @ structure.stored

        def any_of(sites: Array) -> Array:
            return np.logical_or.reduceat(sites[:, structure.operand_sites], structure.operand_starts, axis=1)

        widened = any_of(self.widths == _FLOAT) | (
            structure.computed & (any_of(formats == list(FORMATS).index(BFLOAT16)) | ~self.half_arithmetic[:, None])
        )
        operands = np.maximum(
            np.where(any_of(self.widths == _DOUBLE), _DOUBLE, np.where(widened, _FLOAT, _HALF)), structure.least
        )
        operations = operands[:, structure.results]
        self.in_double, self.in_half = operations == _DOUBLE, operations == _HALF
        source, target = operands[:, structure.sources], operands[:, structure.targets]
        # To or from double; from half; to half; and from double to half, which is slower than the two steps.
        self.conversions = [
            (source == _DOUBLE) != (target == _DOUBLE),
            (source == _HALF) & (target != _HALF),
            (source != _HALF) & (target == _HALF),
            (source == _DOUBLE) & (target == _HALF),
        ]

    @property
    def idle(self) -> Array:
        """Half arithmetic that no operation runs in makes a copy of another variant."""
        free = not self.structure.grid.space.arithmetics
        return np.asarray(self.half_arithmetic & ~self.in_half.any(axis=1) & free)

    def chosen(self, columns: list[int]) -> Array:
        """A column for each choice of these axes, with 1 where it is taken."""
        sizes = self.structure.grid.sizes
        marks = [self.rows[:, column, None] == np.arange(sizes[column]) for column in columns]
        return np.asarray(np.hstack([np.zeros((len(self.rows), 0)), *marks]))


def _shares(weights: list[float]) -> Array:
    return np.asarray(np.array(weights, float) / (sum(weights) or 1))
