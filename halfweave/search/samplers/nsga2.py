"""NSGA-II (Deb and others, 2002), by pymoo. It knows nothing of what the sites mean."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from halfweave.core.formats import PLAIN_FORMATS
from halfweave.core.variants import Variant
from halfweave.problem.summary import Setup
from halfweave.results.history import History
from halfweave.search.axes import plain_axes
from halfweave.search.grid import Grid

from .sampler import Sampler, unmeasured

_POPULATION = 20
_PATIENCE = 10  # generations that leave the population's front as it is


class Nsga2(Sampler):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._history = History(setup.summary)
        self._generations = self._evolve()
        self._generation: list[Variant] | None = []

    def sample(self, history: History, count: int) -> Sequence[Variant]:
        """The algorithm is seeded, so a new one runs through the history to where the last one was."""
        self._history = history
        while self._generation is not None:
            if wanted := unmeasured(self._generation, history, count):
                return wanted
            self._generation = next(self._generations, None)
        return []

    def _evolve(self) -> Iterator[list[Variant]]:
        """Each generation is in the history by the time that the next is asked for."""
        grid = Grid(self.space, plain_axes(self.space))
        if not grid.axes:
            yield [grid.variant([])]
            return
        from pymoo.core.evaluator import Evaluator
        from pymoo.problems.static import StaticProblem

        algorithm = _algorithm(grid, self.seed)
        last_front, unmoved = None, 0
        while unmoved < _PATIENCE:
            population = algorithm.ask()
            if population is None or len(population) == 0:
                return
            variants = [grid.variant(row) for row in population.get("X").astype(int)]
            yield variants
            figures = np.array([self._figures(variant) for variant in variants])
            Evaluator().eval(StaticProblem(algorithm.problem, F=figures[:, :2], G=figures[:, 2:]), population)
            algorithm.tell(infills=population)
            front = {tuple(objectives) for objectives in algorithm.opt.get("F")}
            unmoved = unmoved + 1 if front == last_front else 0
            last_front = front

    def _figures(self, variant: Variant) -> tuple[float, float, float]:
        """Two objectives to lower, and a constraint that is positive if the variant failed or is not allowed."""
        measured = self._history.latest.get(variant.key)
        if measured is None or measured.status != "ok":
            return 0, 0, 1
        return math.log10(self._history.loss(measured) + 1e-17), -self._history.gain(measured), 0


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
    uniform = [grid.with_format(grid.start, format_, grid.formats) for format_ in PLAIN_FORMATS]
    drawn = np.random.default_rng(seed).integers(grid.sizes, size=(_POPULATION - len(uniform), len(grid.axes)))
    algorithm = NSGA2(
        pop_size=_POPULATION,
        sampling=np.vstack([*uniform, drawn]).astype(float),
        crossover=UniformCrossover(),
        mutation=PM(prob=1.0, eta=1, vtype=float, repair=RoundingRepair()),
        eliminate_duplicates=True,
    )
    problem = Problem(n_var=len(grid.axes), n_obj=2, n_ieq_constr=1, xl=0, xu=grid.sizes - 1)
    return algorithm.setup(problem, termination=NoTermination(), seed=seed)
