"""NSGA-II (Deb and others, 2002), by pymoo. It knows nothing of what the sites mean."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from halfweave.core.formats import FORMATS
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.history import History

from .grid import Grid
from .strategy import Strategy, unmeasured

_POPULATION = 20
_PATIENCE = 10  # generations that leave the population's front as it is


class Nsga2(Strategy):
    _generations: Iterator[list[Variant]] | None = None
    _generation: list[Variant] | None = None
    _history: History

    def explore(self, space: Space, history: History, count: int, seed: int) -> Sequence[Variant] | None:
        """The algorithm is seeded, so a new one runs through the history to where the last one was."""
        self._history = history
        if self._generations is None:
            self._generations, self._generation = self._evolution(Grid(space), seed), []
        while self._generation is not None:
            if wanted := unmeasured(self._generation, space, history, count):
                return wanted
            self._generation = next(self._generations, None)
        return None

    def _evolution(self, grid: Grid, seed: int) -> Iterator[list[Variant]]:
        """Each generation is in the history by the time that the next is asked for."""
        if not grid.axes:
            yield [grid.variant([])]
            return
        from pymoo.core.evaluator import Evaluator
        from pymoo.problems.static import StaticProblem

        algorithm = _algorithm(grid, seed)
        front, unmoved = None, 0
        while unmoved < _PATIENCE and (population := algorithm.ask()) is not None and len(population):
            variants = [grid.variant(row) for row in population.get("X").astype(int)]
            yield variants
            figures = np.array([self._figures(variant) for variant in variants])
            Evaluator().eval(StaticProblem(algorithm.problem, F=figures[:, :2], G=figures[:, 2:]), population)
            algorithm.tell(infills=population)
            now = {tuple(row) for row in algorithm.opt.get("F")}
            front, unmoved = now, unmoved + 1 if now == front else 0

    def _figures(self, variant: Variant) -> tuple[float, float, float]:
        """Two to lower, and one that is positive if it failed or is not allowed."""
        one = self._history.latest.get(variant.key)
        if one is None or one.status != "ok":
            return 0, 0, 1
        return math.log10(self._history.loss(one) + 1e-17), -one.gain, 0


def _algorithm(grid: Grid, seed: int) -> Any:
    # pymoo takes most of a second to load.
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.config import Config
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.repair.rounding import RoundingRepair

    Config.warnings["not_compiled"] = False  # it would go to standard output
    # Chance alone would hardly ever give all sites one format, which is what anyone tries first.
    uniform = [grid.uniform(format_, grid.columns("format")) for format_ in FORMATS]
    chance = np.random.default_rng(seed).integers(grid.sizes, size=(_POPULATION - len(uniform), len(grid.axes)))
    algorithm = NSGA2(
        pop_size=_POPULATION,
        sampling=np.vstack([*uniform, chance]).astype(float),
        crossover=UniformCrossover(),
        mutation=PM(prob=1.0, eta=1, vtype=float, repair=RoundingRepair()),
        eliminate_duplicates=True,
    )
    problem = Problem(n_var=len(grid.axes), n_obj=2, n_ieq_constr=1, xl=0, xu=grid.sizes - 1)
    return algorithm.setup(problem, termination=NoTermination(), seed=seed)
