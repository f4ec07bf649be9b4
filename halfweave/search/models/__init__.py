"""The Bayesian optimisation behind `auto`.

A `surrogate` predicts variants' error and speedup from their `features`. The `acquisition` then picks the `candidates`
that are expected to add most to the front's `hypervolume`.
"""
