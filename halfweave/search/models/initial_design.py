"""The variants that `auto` measures before it fits its models: those that people try by hand, and single changes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FITTED_FORMATS, FLOAT, widest_first, width
from halfweave.core.variants import Variant
from halfweave.search.grid import Grid, Row

from .features import Features, GridDataflow


class SingleChange(NamedTuple):
    """One change to the grid's start."""

    column: int
    choice: int
    companions: tuple[int, ...]  # the columns of its sites' own parameters, if those are turned on with it

    def row(self, grid: Grid) -> Row:
        row = grid.start.copy()
        row[self.column] = self.choice
        row[list(self.companions)] = 1
        return tuple(row.tolist())


def single_changes(grid: Grid) -> list[SingleChange]:
    """A site's own parameters change its error, so each of its formats comes without and with them."""
    changes = []
    for column, size in enumerate(grid.sizes.tolist()):
        if column in grid.arithmetics:
            continue  # by itself it changes nothing
        others = [choice for choice in range(size) if choice != grid.start[column]]
        changes += [SingleChange(column, choice, ()) for choice in others]
        if companions := companions_of(grid, column):
            changes += [SingleChange(column, choice, companions) for choice in others]
    return changes


def companions_of(grid: Grid, column: int) -> tuple[int, ...]:
    """The columns of the parameters that belong to this column's sites."""
    if column not in grid.formats:
        return ()
    return tuple(other for other, axis in grid.transformations.items() if axis.site in grid.formats[column].sites)


def single_change_variants(dataflow: GridDataflow) -> Iterator[Variant]:
    """Those that can change the error. Buffers and the narrowest formats come first, in case time runs out."""
    grid, buffers = dataflow.grid, set(dataflow.buffer_columns)
    columns = {*grid.formats, *(column for column, axis in grid.transformations.items() if axis.type_.changes_results)}
    changes = [change for change in single_changes(grid) if change.column in columns]
    changes.sort(key=lambda change: (change.column not in buffers, grid.sizes[change.column] - change.choice))
    for change in changes:
        yield grid.variant(change.row(grid))


def likely_variants(dataflow: GridDataflow) -> list[Variant]:
    """One format for the buffers and one for the rest, plain and with the boldest of the other choices."""
    grid = dataflow.grid
    of_sites = [column for column, axis in grid.transformations.items() if axis.site]
    of_kernels = [column for column, axis in grid.transformations.items() if not axis.site]
    with_formats = [of_sites, list(grid.arithmetics)]

    def bolder(rows: Iterable[Array], groups: list[list[int]]) -> list[Array]:
        return [grid.with_last_choices(row, columns) for row in rows for columns in groups if columns]

    plain = [grid.start, *_two_format_rows(dataflow)]
    # A change to a whole kernel pays most where the formats are narrowest, and narrow arithmetic may pay only with it.
    bases = [*plain[:4], *bolder(plain[-1:], with_formats)]
    rows = np.array([*plain, *bolder(plain[1:], with_formats), *bolder(bases, [of_kernels])])
    return [grid.variant(row) for row in rows[Features(dataflow, rows).is_worth_trying]]


def _two_format_rows(dataflow: GridDataflow) -> Iterator[Array]:
    grid = dataflow.grid
    formats = widest_first({format_ for axis in grid.formats.values() for format_ in axis.formats})
    plain = [format_ for format_ in formats if format_ not in FITTED_FORMATS]
    pairs = [(stored, rest) for stored in formats for rest in plain if width(rest) >= width(stored)]
    # Computing in float is what most often pays.
    for stored, rest in sorted(pairs, key=lambda pair: pair[1] != FLOAT):
        uniform = grid.with_format(grid.start, rest, grid.formats)
        yield grid.with_format(uniform, stored, dataflow.buffer_columns)
