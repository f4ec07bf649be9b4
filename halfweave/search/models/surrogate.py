"""The models of error and of time, fitted to a history, and the front as they see it.

Where the objective is bytes, a speedup here and in the acquisition is how many times smaller the buffers are.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.search.grid import Row

from .error_model import ErrorModel, ErrorScale
from .features import Features, GridDataflow
from .gaussian_process import Posterior
from .hypervolume import Hypervolume, Normal
from .prior import Prior
from .size_model import SizeModel
from .time_model import TimeModel

_MOST_FITTED = 250  # a fit takes the cube of their number


class Prediction(NamedTuple):
    log_errors: Posterior
    log_speedups: Posterior


class Surrogate:
    def __init__(
        self, dataflow: GridDataflow, history: History, measured: Mapping[Row, Measurement], prior: Prior | None
    ) -> None:
        """At least one of the measured variants has to work."""
        self.dataflow = dataflow
        self.measured = measured
        self.successful = {row: variant for row, variant in measured.items() if variant.status == "ok"}

        losses = {row: history.worst_loss(variant) for row, variant in measured.items()}
        goal = history.goal
        budget = None if goal.budget is None else goal.loss(goal.budget)
        self.scale = ErrorScale.around(list(losses.values()), budget)
        self.log_budget = None if budget is None else float(self.scale.decades(np.array(budget)))

        fitted = _rows_to_fit({row: history.gain(variant) for row, variant in self.successful.items()}, losses)
        overflowed = [row for row, variant in measured.items() if variant.status == "nonfinite"][-_MOST_FITTED // 4 :]
        self.fitted_rows = np.array(fitted, int)
        features = Features(dataflow, self.fitted_rows)
        self.gain_model: TimeModel | SizeModel = SizeModel()
        if history.objective.is_timed:
            self.gain_model = TimeModel(features, [measured[row] for row in fitted], prior)
        self.error_model = ErrorModel(dataflow, losses, np.array([*fitted, *overflowed], int), self.scale)

        # Of the fitted rows. The model's view of a speedup owes less to luck than the variant's own timing does.
        self.log_errors = self.scale.decades(np.array([losses[row] for row in fitted]))
        self.speedups = np.exp(self.gain_model.predict(features).mean)
        self.hypervolume = Hypervolume(self.scale, self.log_budget)
        self.attainment = self.hypervolume.attainment(self.log_errors, self.speedups)

    def predict(self, features: Features) -> Prediction:
        return Prediction(self.error_model.predict(features), self.gain_model.predict(features))

    def expected_improvement(self, prediction: Prediction) -> Array:
        """What each variant, by itself, is expected to add to the hypervolume."""
        log_errors = Normal(prediction.log_errors.mean, prediction.log_errors.deviation)
        log_speedups = Normal(prediction.log_speedups.mean, prediction.log_speedups.deviation)
        rises = self.hypervolume.expected_rises(self.attainment, log_errors, log_speedups)
        return np.asarray(rises @ self.hypervolume.weights)


def _rows_to_fit(gains: Mapping[Row, float], losses: Mapping[Row, float]) -> list[Row]:
    """In the order of measuring. Of too many, those nearest to the front and the latest."""
    rows = list(gains)
    if len(rows) <= _MOST_FITTED:
        return rows
    speedups = np.array(list(gains.values()), float)
    by_loss = np.lexsort((-speedups, np.array([losses[row] for row in rows], float)))
    share_of_front = np.empty(len(rows))
    share_of_front[by_loss] = speedups[by_loss] / np.maximum.accumulate(speedups[by_loss])
    nearest = np.argsort(-share_of_front)[: 3 * _MOST_FITTED // 4].tolist()
    latest = range(len(rows) - _MOST_FITTED // 4, len(rows))
    return [rows[position] for position in sorted({*nearest, *latest})]
