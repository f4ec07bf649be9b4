"""What the models, fitted to a history, expect of the variants that are not measured yet."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.formats import FORMATS, width
from halfweave.core.variants import Variant
from halfweave.results.history import History
from halfweave.results.measurement import Measurement

from .error_model import ErrorModel, Row, Scale
from .gains import Worth, chance_below
from .prior import Prior
from .regression import Forecast
from .structure import Features, Structure
from .time_model import TimeModel

_MOST_FITTED = 250
_WHOLE_GRID = 3000  # a larger one is searched by breeding
_GENERATIONS, _PARENTS, _OFFSPRING = 3, 30, 600
_RUNGS = 60  # of a ladder
_MANY_AXES = 300  # beyond this, fewer rows are bred, so that their features take no more time and memory
_SMALLEST_BATCH = 10
# As shares of the front's worth:
_WORTH_A_LOOK = 0.0004  # what one variant has to promise
_WORTH_A_BATCH = 0.003  # and a whole batch
_STILL, _RECENT, _WORTH_GOING_ON = 0.002, 16, 0.01  # if that many have added less, what a batch has to promise
_FAIR_CHANCE = 0.1  # that a smaller variant meets the budget


class Outlook:
    def __init__(
        self, structure: Structure, history: History, measured: Mapping[Row, Measurement], prior: Prior | None
    ) -> None:
        self._structure = structure
        self._grid = structure.grid
        self._share_of_rows = _MANY_AXES / max(len(self._grid.axes), _MANY_AXES)
        self._history = history
        self._measured = measured
        self._working = {row: one for row, one in measured.items() if one.status == "ok"}
        self.has_ground = bool(self._working)
        if not self.has_ground:
            return
        losses = {row: self._loss(one) for row, one in measured.items()}
        budget = history.goal.budget
        budget_loss = None if budget is None else history.goal.loss(budget)
        self._scale = scale = _scale(list(losses.values()), budget_loss)
        self._budget = None if budget_loss is None else float(scale.of(np.array(budget_loss)))
        self._worth = Worth(scale, self._budget)

        self._rows = np.array(self._telling(self._working), int)
        features = Features(structure, self._rows)
        self._time = TimeModel(features, [self._working[row] for row in _keys(self._rows)], prior)
        overflowed = [row for row, one in measured.items() if one.status == "nonfinite"][-_MOST_FITTED // 4 :]
        self._error = ErrorModel(structure, losses, np.array([*_keys(self._rows), *overflowed], int), scale)
        # The model's view of a measured variant is less flattered than its own timing.
        self._points = (
            scale.of(np.array([losses[row] for row in _keys(self._rows)])),
            np.exp(self._time.forecast(features).mean),
        )
        self._staircase = self._worth.staircase(*self._points)

    def worth_measuring(self, count: int, seed: int) -> list[Variant]:
        """None of them once the front has stopped moving, and nothing smaller is likely to meet the budget."""
        random = np.random.default_rng([seed, len(self._measured)])
        rows = self._candidates(random)
        if not len(rows):
            return []
        features = Features(self._structure, rows)
        errors, gains = self._forecasts(features)
        worth = self._worth.of(self._staircase) or 1
        size = min(count, max(_SMALLEST_BATCH, len(self._grid.axes) // 2))
        noises = (self._error.noise_variance, self._time.noise_variance)
        picks = self._worth.picks(self._staircase, (errors, gains), noises, size, _WORTH_A_LOOK * worth)
        recent = max(_RECENT, len(self._grid.axes))
        earlier = self._worth.staircase(*(figures[:-recent] for figures in self._points))
        # Once the leaders have met, the front moves by fresh timings alone, and a new leader repeats those steps.
        moving = self._worth.of(earlier) < (1 - _STILL) * worth and not self._history.rivals.ids
        promised = sum(promise for _, promise in picks) / worth * max(_SMALLEST_BATCH / size, 1)
        chosen = [at for at, _ in picks] if promised > (_WORTH_A_BATCH if moving else _WORTH_GOING_ON) else []
        return [
            self._grid.variant(rows[at]) for at in dict.fromkeys([*self._smaller(features, errors, gains), *chosen])
        ]

    def _loss(self, one: Measurement) -> float:
        """On other inputs too, if it failed there."""
        history = self._history
        checks = history.checks(one) if history.validated(one) is False else ()
        return max(map(history.loss_for_search, (one, *(check for _, check in checks))))

    def _telling(self, rows: Mapping[Row, Measurement]) -> list[Row]:
        """In the order of measuring. A fit takes the cube of their number, so of many it takes those near the front."""
        if len(rows) <= _MOST_FITTED:
            return list(rows)
        losses, gains = np.array([(self._loss(one), one.gain) for one in rows.values()]).T
        order = np.lexsort((-gains, losses))
        closeness = np.empty(len(rows))
        closeness[order] = gains[order] / np.maximum.accumulate(gains[order])
        kept = set(np.argsort(-closeness)[: 3 * _MOST_FITTED // 4].tolist())
        kept |= set(range(len(rows) - _MOST_FITTED // 4, len(rows)))
        return [row for at, row in enumerate(rows) if at in kept]

    def _forecasts(self, features: Features) -> tuple[Forecast, Forecast]:
        return self._error.forecast(features), self._time.forecast(features)

    def _smaller(self, features: Features, errors: Forecast, gains: Forecast) -> list[int]:
        """For each of the few smallest sizes that may meet the budget, the variant that is likeliest to."""
        eligible = self._history.eligible_ids
        rows = [row for row, one in self._working.items() if one.key in eligible]
        least = Features(self._structure, np.array(rows, int)).bytes.min() if rows else math.inf
        chance = chance_below(errors, self._scale.highest - 0.5 if self._budget is None else self._budget + 1e-9)
        hopeful = (features.bytes < least) & (chance > _FAIR_CHANCE)
        merit = chance + 0.01 * gains.mean
        sizes = np.unique(features.bytes[hopeful])[:2]
        return [int(np.argmax(np.where(hopeful & (features.bytes == size), merit, -np.inf))) for size in sizes]

    def _candidates(self, random: np.random.Generator) -> Array:
        if self._grid.size <= _WHOLE_GRID:
            return self._open(self._grid.every_row())
        errors, speedups = self._points
        best_at = np.where(errors[:, None] <= errors, speedups[:, None], 0).max(axis=0)
        leaders = self._rows[np.argsort(-speedups / best_at)[:_PARENTS]]
        ladders = np.array(list(self._ladders()), int)
        kept = [self._open(ladders)]
        parents = np.vstack([leaders, ladders])
        for _ in range(_GENERATIONS):
            rows = self._open(self._offspring(parents, random))
            if not len(rows):
                break
            promise = self._worth.promise(self._staircase, *self._forecasts(Features(self._structure, rows)))
            kept.append(rows[np.argsort(-promise)[: math.ceil(_OFFSPRING * self._share_of_rows / 4)]])
            parents = np.vstack([leaders, kept[-1][: 2 * _PARENTS]])
        return _distinct(np.vstack(kept))

    def _offspring(self, parents: Array, random: np.random.Generator) -> Array:
        """Each has a few choices drawn anew, and half of them have two parents."""
        count = math.ceil(_OFFSPRING * self._share_of_rows)
        shape = (count, len(self._grid.axes))
        first, second = (parents[random.integers(len(parents), size=count)] for _ in range(2))
        crossed = np.where(random.random(shape) < random.choice([0, 0.5], (count, 1)), second, first)
        drawn = random.random(shape) < random.choice([1.5, 3], (count, 1)) / shape[1]
        return np.where(drawn, random.integers(self._grid.sizes, size=shape), crossed)

    def _ladders(self) -> Iterator[Array]:
        """More and more sites narrowed, the most harmless first: all of them, or the buffers alone."""
        grid, structure = self._grid, self._structure
        fastest = self._rows[np.argmax(self._points[1])]
        formats, buffers = grid.columns("format"), structure.buffer_columns
        start = grid.start.copy()
        others = grid.columns("sum") + grid.columns("vector") + grid.columns("constant")
        start[others] = fastest[others]
        for base in (start, *(grid.uniform(format_, formats, start) for format_ in list(FORMATS)[:2])):
            for columns in (formats, buffers):
                steps = [
                    (self._error.harm[0, column, choice], column, choice)
                    for column in columns
                    for choice in range(grid.sizes[column])
                ]
                row, stride = base.copy(), len(steps) // math.ceil(_RUNGS * self._share_of_rows) + 1
                yield base
                for number, (_, column, choice) in enumerate(sorted(steps)):
                    widths = [width(str(grid.axes[column].choices[at])) for at in (choice, row[column])]
                    row[column] = choice if widths[0] < widths[1] else row[column]
                    if number % stride == 0:
                        yield row.copy()

    def _open(self, rows: Array) -> Array:
        """Those that are new, allowed, and not like one that crashed or hung, which takes seconds to find out."""
        rows = _distinct(rows)
        keep = np.array([row not in self._measured for row in _keys(rows)]) & ~Features(self._structure, rows).idle
        working = np.array(list(self._working), int)
        for row, one in self._measured.items():
            if one.status not in ("ok", "nonfinite") and not self._as_bad(working, row).any():
                keep &= ~self._as_bad(rows, row)
        space = self._grid.space
        if space.tuning.restrictions:
            # Restrictions say the same of all rows that agree in what they ask for.
            asked = {site.name for site in space.sites if not space.tuning.sites.isdisjoint(site.names)}
            axes = enumerate(self._grid.axes)
            columns = [0, *(at for at, axis in axes if axis.kind == "constant" or not asked.isdisjoint(axis.names))]
            _, firsts, kinds = np.unique(rows[:, columns], axis=0, return_index=True, return_inverse=True)
            keep &= np.array([space.allows(self._grid.variant(rows[first])) for first in firsts])[kinds]
        return np.asarray(rows[keep])

    def _as_bad(self, rows: Array, failed: Row) -> Array:
        """Which have all that set the failed variant apart from the start, or narrower formats still."""
        same = np.ones(len(rows), bool)
        for column in np.flatnonzero(self._grid.start != failed):
            narrower = self._grid.axes[column].kind == "format" and failed[column] > self._grid.start[column]
            same &= rows[:, column] >= failed[column] if narrower else rows[:, column] == failed[column]
        return same


def _keys(rows: Array) -> list[Row]:
    return list(map(tuple, rows.tolist()))


def _distinct(rows: Array) -> Array:
    return np.array(list(dict.fromkeys(_keys(rows))), int).reshape(-1, rows.shape[1])


def _scale(losses: list[float], budget: float | None) -> Scale:
    """From a decade below the least error to well over the budget. Nothing much finer than the budget is told apart."""
    decades = [math.log10(loss) for loss in losses if 0 < loss < math.inf] or [-8.0]
    centre = min(max(math.log10(budget) if budget else max(decades), -290), 290)
    highest = min(max(*decades, centre + 1), centre + 3) + 1
    return Scale(min(max(min(decades) - 1, centre - 8), centre - 1), highest)
