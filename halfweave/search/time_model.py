"""Predicts the logarithm of a variant's speedup from its bytes, operations and conversions."""

from collections.abc import Sequence

import numpy as np

from halfweave.core.arrays import Array
from halfweave.measure.timing import FEWEST_PAIRS
from halfweave.results.measurement import Measurement

from .prior import Prior
from .regression import Forecast, Part, Parts, Regression
from .structure import Features

_SLOWEST = 0.4  # how much slower than this a variant is does not matter, and would swamp what does
_NOISE = 0.03  # of a first look
_SHARED_NOISE = 0.3  # the part of its variance that more rounds do not lower


class TimeModel:
    def __init__(self, features: Features, measurements: Sequence[Measurement], prior: Prior | None) -> None:
        self._prior = prior
        structure = features.structure
        self._start_bytes = Features(structure, structure.grid.start[None]).bytes[0]
        gains = np.log([max(one.gain, _SLOWEST) for one in measurements])
        noise = np.array([_SHARED_NOISE + FEWEST_PAIRS / one.pairs if one.pairs else 0.01 for one in measurements])
        self._regression = Regression(self._parts(features), gains - self._expected(features), noise, _NOISE)
        self.noise_variance = self._regression.noise_variance * (1 + _SHARED_NOISE)

    def forecast(self, features: Features) -> Forecast:
        return self._regression.forecast(self._parts(features), self._expected(features))

    def _saved(self, features: Features) -> Array:
        return np.asarray(np.log((self._start_bytes + 1) / (features.bytes + 1)))

    def _expected(self, features: Features) -> Array:
        """With no profile, halfway between a kernel that waits only for memory and one that never does."""
        return self._prior.gains(features) if self._prior else 0.5 * self._saved(features)

    def _parts(self, features: Features) -> Parts:
        structure, grid = features.structure, features.structure.grid
        operations, conversions = structure.operation_shares, structure.conversion_shares
        totals = np.column_stack(
            [
                self._saved(features),
                1 - features.in_double @ operations,
                features.in_half @ operations,
                *(2 * kind @ conversions for kind in features.conversions),
            ]
        )
        # The guessed weights can be far off, so each operation, conversion and buffer has an effect of its own too.
        each = np.hstack(
            [
                ~features.in_double * np.sqrt(operations),
                np.log2(8 / features.widths) * np.sqrt(structure.stored / (structure.stored.sum() or 1)),
                *(kind * np.sqrt(conversions) for kind in features.conversions),
            ]
        )
        formats = grid.columns("format")
        chosen = features.chosen(formats) / np.sqrt(len(formats) or 1)
        parts = {
            "totals": Part(0.3, linear=np.column_stack([np.ones(len(totals)), totals])),
            "bottleneck": Part(0.1, near=totals / 0.6),
            "each": Part(0.1, linear=each),
            "compiler": Part(0.05, near=1.5 * np.hstack([each, chosen])),
        }
        if others := [column for column, axis in enumerate(grid.axes) if axis.kind != "format"]:
            choices = features.chosen(others)
            parts["choices"] = Part(0.15, linear=choices)
            # The best work-group size moves with the formats.
            parts["choices and formats"] = Part(0.1, near=np.hstack([0.8 * choices, totals / 0.8]))
        return parts
