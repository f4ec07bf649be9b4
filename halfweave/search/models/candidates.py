"""The rows among which the acquisition picks: all of a small grid, and of a large one those that evolution finds."""

import math
from collections.abc import Iterator

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FORMATS, width
from halfweave.search.grid import Row, as_tuples

from .features import Features
from .surrogate import Surrogate

_WHOLE_GRID = 3000  # rows
_GENERATIONS, _PARENTS, _OFFSPRING = 3, 30, 600
_ROWS_OF_A_PATH = 60
_MANY_AXES = 300  # beyond this, fewer rows are made, so that their features take no more time and memory


class CandidateRows:
    def __init__(self, surrogate: Surrogate, random: np.random.Generator) -> None:
        self._surrogate = surrogate
        self._random = random
        self._dataflow = surrogate.dataflow
        self._grid = surrogate.dataflow.grid
        self._share_of_rows = _MANY_AXES / max(len(self._grid.axes), _MANY_AXES)

    def rows(self) -> Array:
        if self._grid.size <= _WHOLE_GRID:
            return self._admissible(self._grid.every_row())
        leaders = self._leaders()
        greedy = np.array(list(self._greedy_paths()), int)
        found = [self._admissible(greedy)]
        parents = np.vstack([leaders, greedy])
        for _ in range(_GENERATIONS):
            offspring = self._admissible(self._offspring(parents))
            if not len(offspring):
                break
            prediction = self._surrogate.predict(Features(self._dataflow, offspring))
            ranking = np.argsort(-self._surrogate.expected_improvement(prediction))
            fittest = offspring[ranking[: math.ceil(_OFFSPRING * self._share_of_rows / 4)]]
            found.append(fittest)
            parents = np.vstack([leaders, fittest[: 2 * _PARENTS]])
        return _distinct(np.vstack(found))

    def _leaders(self) -> Array:
        """The measured rows that come nearest to the front."""
        errors, speedups = self._surrogate.log_errors, self._surrogate.speedups
        best_at_its_error = np.where(errors[:, None] <= errors, speedups[:, None], 0).max(axis=0)
        return np.asarray(self._surrogate.fitted_rows[np.argsort(-speedups / best_at_its_error)[:_PARENTS]])

    def _offspring(self, parents: Array) -> Array:
        """Half of them are crossed from two parents, and each has a few choices drawn anew."""
        random = self._random
        count = math.ceil(_OFFSPRING * self._share_of_rows)
        shape = (count, len(self._grid.axes))
        first = parents[random.integers(len(parents), size=count)]
        second = parents[random.integers(len(parents), size=count)]
        is_from_second = random.random(shape) < random.choice([0, 0.5], (count, 1))
        is_mutated = random.random(shape) < random.choice([1.5, 3], (count, 1)) / len(self._grid.axes)
        crossed = np.where(is_from_second, second, first)
        return np.where(is_mutated, random.integers(self._grid.sizes, size=shape), crossed)

    def _greedy_paths(self) -> Iterator[Array]:
        """From the start and from each format that is computed in, for all sites and for the buffers alone."""
        grid, surrogate = self._grid, self._surrogate
        fastest = surrogate.fitted_rows[np.argmax(surrogate.speedups)]
        start = grid.start.copy()
        from_fastest = [*grid.transformations, *grid.constants]
        start[from_fastest] = fastest[from_fastest]
        wide = [name for name, format_ in FORMATS.items() if not format_.is_storage_only]
        for base in (start, *(grid.with_format(start, format_, grid.formats) for format_ in wide)):
            yield from self._greedy_path(base, list(grid.formats))
            yield from self._greedy_path(base, self._dataflow.buffer_columns)

    def _greedy_path(self, base: Array, columns: list[int]) -> Iterator[Array]:
        """More and more of these columns narrowed, by the steps that add least to the error first."""
        grid, error_model = self._grid, self._surrogate.error_model
        steps = sorted(
            (error_model.added_by(column, choice), column, choice)
            for column in columns
            for choice in range(grid.sizes[column])
        )
        stride = len(steps) // math.ceil(_ROWS_OF_A_PATH * self._share_of_rows) + 1
        yield base
        row = base.copy()
        for number, (_, column, choice) in enumerate(steps):
            formats = grid.formats[column].formats
            if width(formats[choice]) < width(formats[row[column]]):
                row[column] = choice
            if number % stride == 0:
                yield row.copy()

    def _admissible(self, rows: Array) -> Array:
        """Those that are new, allowed, and not like one that crashed or hung, which takes seconds to find out."""
        measured = self._surrogate.measured
        rows = _distinct(rows)
        keep = np.array([row not in measured for row in as_tuples(rows)])
        keep &= Features(self._dataflow, rows).is_worth_trying
        successful = np.array(list(self._surrogate.successful), int)
        for row, variant in measured.items():
            if variant.status not in ("ok", "nonfinite") and not self._share_cause(successful, row).any():
                keep &= ~self._share_cause(rows, row)
        if self._grid.space.tuning.restrictions:
            keep &= self._meet_restrictions(rows)
        return np.asarray(rows[keep])

    def _share_cause(self, rows: Array, failed: Row) -> Array:
        """Which rows have all that sets the failed one apart from the start, or narrower formats still."""
        grid = self._grid
        shared = np.ones(len(rows), bool)
        for column in np.flatnonzero(grid.start != failed).tolist():
            if column in grid.formats and failed[column] > grid.start[column]:
                shared &= rows[:, column] >= failed[column]
            else:
                shared &= rows[:, column] == failed[column]
        return shared

    def _meet_restrictions(self, rows: Array) -> Array:
        """Restrictions say the same of all rows that agree in what they ask for, so one of each kind is tested."""
        grid, space = self._grid, self._grid.space
        asked_for = {site.name for site in space.sites if not space.tuning.sites.isdisjoint(site.names)}
        columns = [column for column, axis in grid.formats.items() if not asked_for.isdisjoint(axis.sites)]
        columns += grid.constants
        # NumPy needs at least one column.
        _, examples, kinds = np.unique(rows[:, columns or [0]], axis=0, return_index=True, return_inverse=True)
        return np.asarray(np.array([space.allows(grid.variant(rows[example])) for example in examples])[kinds])


def _distinct(rows: Array) -> Array:
    return np.array(list(dict.fromkeys(as_tuples(rows))), int).reshape(-1, rows.shape[1])
