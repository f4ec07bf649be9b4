"""What variants do differently, as far as it shows without running them: bytes, operations and conversions."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import DOUBLE, FORMATS
from halfweave.search.grid import Grid
from halfweave.source.flows.dataflow import Dataflow, Operand

# An operand's class, as a size in bytes. All formats below float are in the narrow one.
_NARROW, _FLOAT, _DOUBLE = 2, 4, 8


class GridDataflow:
    """A campaign's dataflow as arrays, from which the features of many of a grid's rows are worked out at once."""

    def __init__(self, grid: Grid, dataflow: Dataflow) -> None:
        self.grid = grid
        self.start = grid.variant(grid.start)
        self.site_numbers = {name: number for number, name in enumerate(self.start.formats)}
        self.stored = np.array([dataflow.stored.get(name, 0) for name in self.site_numbers], float)
        self._in_registers = set(dataflow.in_registers)

        operands: dict[Operand, int] = {}

        def numbered(listed: Iterable[Operand]) -> Array:
            return np.array([operands.setdefault(operand, len(operands)) for operand in listed], int)

        self.results = numbered(operation.result for operation in dataflow.operations)
        self.sources = numbered(conversion.source for conversion in dataflow.conversions)
        self.targets = numbered(conversion.target for conversion in dataflow.conversions)
        self.least_widths = np.array([operand.least for operand in operands], int)
        self.is_computed = np.array([operand.computed for operand in operands], bool)
        # The sites of all operands in one list, and where each operand's start. Every operand has a site.
        self._operand_sites = np.array([self.site_numbers[name] for operand in operands for name in operand.sites], int)
        self._operand_starts = np.cumsum([0, *(len(operand.sites) for operand in operands)])[:-1]

        operation_weights = [operation.weight for operation in dataflow.operations]
        conversion_weights = [conversion.weight for conversion in dataflow.conversions]
        self.operation_shares = _shares(operation_weights)
        self.conversion_shares = _shares(conversion_weights)
        self.conversions_per_operation = sum(conversion_weights) / (sum(operation_weights) or 1)

    @cached_property
    def start_bytes(self) -> float:
        return float(Features(self, self.grid.start[None]).bytes[0])

    @cached_property
    def buffer_columns(self) -> list[int]:
        """The grid's columns whose sites are in buffers, the largest first."""
        values = {
            column: sum(self.stored[self.site_numbers[name]] for name in axis.sites)
            for column, axis in self.grid.formats.items()
        }
        return sorted((column for column in values if values[column]), key=lambda column: -values[column])

    @cached_property
    def only_rounding(self) -> dict[int, Array]:
        """By column, the choices that put variables in registers into a storage format, although they need not be."""
        return {
            column: np.array(
                [
                    FORMATS[format_].is_storage_only
                    and FORMATS[format_].computes_in in axis.formats
                    and choice != self.grid.start[column]
                    for choice, format_ in enumerate(axis.formats)
                ]
            )
            for column, axis in self.grid.formats.items()
            if self._in_registers.issuperset(axis.sites)
        }

    def for_any_site(self, marked_sites: Array) -> Array:
        """For each row and operand, whether one of the operand's sites is marked."""
        return np.logical_or.reduceat(marked_sites[:, self._operand_sites], self._operand_starts, axis=1)


class ConversionKinds(NamedTuple):
    """For each row and conversion, whether it is of this kind."""

    to_or_from_double: Array
    from_narrow: Array
    to_narrow: Array
    double_to_narrow: Array  # which is slower than the two steps


class Features:
    """What the models know of some variants. Each array has a row for each variant."""

    def __init__(self, dataflow: GridDataflow, rows: Array) -> None:
        self.dataflow = dataflow
        self.rows = rows
        formats, arithmetic = _formats_and_arithmetic(dataflow, rows)
        sizes = np.array([format_.size for format_ in FORMATS.values()])
        computes_in_double = np.array([format_.computes_in == DOUBLE for format_ in FORMATS.values()])
        is_storage_only = np.array([format_.is_storage_only for format_ in FORMATS.values()])

        self.widths = sizes[formats]  # of each site
        self.bytes = self.widths @ dataflow.stored
        self._has_narrow_arithmetic = is_storage_only[arithmetic]

        # What is computed from narrow values stays narrow only if all of them have the arithmetic's format.
        is_converted = dataflow.is_computed & dataflow.for_any_site(formats != arithmetic[:, None])
        operands = np.where(dataflow.for_any_site(~is_storage_only[formats]) | is_converted, _FLOAT, _NARROW)
        operands = np.where(dataflow.for_any_site(computes_in_double[formats]), _DOUBLE, operands)
        operands = np.maximum(operands, dataflow.least_widths)

        # Of each operation.
        self.in_double = operands[:, dataflow.results] == _DOUBLE
        self.in_narrow = operands[:, dataflow.results] == _NARROW
        source, target = operands[:, dataflow.sources], operands[:, dataflow.targets]
        self.conversions = ConversionKinds(
            to_or_from_double=(source == _DOUBLE) != (target == _DOUBLE),
            from_narrow=(source == _NARROW) & (target != _NARROW),
            to_narrow=(source != _NARROW) & (target == _NARROW),
            double_to_narrow=(source == _DOUBLE) & (target == _NARROW),
        )

    @property
    def log_saving(self) -> Array:
        """The logarithm of how many times smaller the buffers are than the start's."""
        return np.asarray(np.log((self.dataflow.start_bytes + 1) / (self.bytes + 1)))

    @property
    def is_worth_trying(self) -> Array:
        return np.asarray(~(self._is_redundant | self._rounds_for_nothing))

    @property
    def _is_redundant(self) -> Array:
        """Narrow arithmetic that no operation runs in makes a copy of another variant, unless an aspect asks for it."""
        if self.dataflow.grid.space.arithmetics:
            return np.zeros(len(self.rows), bool)
        return np.asarray(self._has_narrow_arithmetic & ~self.in_narrow.any(axis=1))

    @property
    def _rounds_for_nothing(self) -> Array:
        """Without narrow arithmetic, a storage format in a register saves nothing, and only noise could favour it."""
        rounds = np.zeros(len(self.rows), bool)
        for column, choices in self.dataflow.only_rounding.items():
            rounds |= choices[self.rows[:, column]]
        return np.asarray(rounds & ~self.in_narrow.any(axis=1))

    def one_hot(self, columns: Iterable[int]) -> Array:
        """A column for each choice of these axes, with 1 where it is taken."""
        sizes = self.dataflow.grid.sizes
        marks = [self.rows[:, column, None] == np.arange(sizes[column]) for column in columns]
        return np.asarray(np.hstack([np.zeros((len(self.rows), 0)), *marks]))


def _formats_and_arithmetic(dataflow: GridDataflow, rows: Array) -> tuple[Array, Array]:
    """Each row's format for each site, and its arithmetic, as positions in `FORMATS`."""
    positions = {name: position for position, name in enumerate(FORMATS)}

    def numbered(formats: Iterable[str]) -> Array:
        return np.array([positions[format_] for format_ in formats], int)

    formats = np.tile(numbered(dataflow.start.formats.values()), (len(rows), 1))
    for column, axis in dataflow.grid.formats.items():
        sites = [dataflow.site_numbers[name] for name in axis.sites]
        formats[:, sites] = numbered(axis.formats)[rows[:, column], None]
    arithmetic = np.full(len(rows), positions[dataflow.start.arithmetic])
    for column, arithmetic_axis in dataflow.grid.arithmetics.items():
        arithmetic = numbered(arithmetic_axis.formats)[rows[:, column]]
    return formats, arithmetic


def _shares(weights: list[float]) -> Array:
    return np.asarray(np.array(weights, float) / (sum(weights) or 1))
